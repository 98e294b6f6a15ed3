"""Numbers from a model's mechanisms: queries and samples, in whichever backend it has."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from inspect import isfunction, signature
from itertools import compress
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from markovcat.backends.columns import Columns
from markovcat.backends.finite.engine.contraction import check_size
from markovcat.backends.finite.spaces import Array, Space
from markovcat.backends.finite.stochastic import Finite
from markovcat.backends.finite.table import Table
from markovcat.backends.protocol import Backend, Query
from markovcat.causal.network import Network, Values
from markovcat.causal.values import as_asked, typed_value
from markovcat.errors import MarkovError
from markovcat.graphs.roles import read_roles
from markovcat.memory import require_draws
from markovcat.names import Names, as_names, listing
from markovcat.questions.terms import Term, values_of
from markovcat.result import Result
from markovcat.wiring.core import Box


def backend_for(
    model: Network,
    kernels: Mapping[Any, Any],
    spaces: Mapping[str, Any] | None = None,
    backend: type[Backend[Any]] | None = None,
    exact: bool = False,
) -> Backend[Any]:
    """A backend that gives each variable's mechanism its value in `kernels`."""
    if model.bidirected:
        first, second = model.bidirected[0]
        raise MarkovError(
            f"The edge {first} <-> {second} stands for a confounder that has no name, so it cannot "
            f"be given a mechanism. Declare it as a latent node: U [latent]; U -> {first}; "
            f"U -> {second}."
        )
    if not isinstance(kernels, Mapping) or not isinstance(spaces or {}, Mapping):
        raise MarkovError("Give the mechanisms, and the spaces, as dictionaries by variable.")
    if own := model.own_boxes:
        diagram = model.in_own_boxes(model.kernel(model.graph.nodes, model.inputs))
        values, spaces = own.by_box(kernels, diagram), own.by_type(spaces or {}, diagram)
    else:
        values, spaces = _by_mechanism(model, kernels), dict(spaces or {})
        model.graph.known([name for name in spaces if name not in model.graph.parents])
    chosen = backend or _suggested(kernels)
    if not exact:
        return chosen.inferring(spaces, values)
    if "exact" not in signature(chosen).parameters:
        raise MarkovError(f"{chosen.__name__} has no exact fractions. Leave out exact=True.")
    return chosen.inferring(spaces, values, exact=True)


def _by_mechanism(model: Network, kernels: Mapping[str, Any]) -> dict[Box, Any]:
    boxes = mechanism_boxes(model)
    if others := model.graph.known([name for name in kernels if name not in boxes]):
        raise MarkovError(f"{others[0]!r} is an input, so it has no mechanism. Leave it out.")
    if missing := [name for name in boxes if name not in kernels]:
        raise MarkovError(f"No mechanism is given for {listing(missing)}. Give one for each.")
    for name, box in boxes.items():
        _check_order(name, box.dom, getattr(kernels[name], "kernel", kernels[name]))
    return {box: kernels[name] for name, box in boxes.items()}


def _check_order(name: str, parents: Sequence[str], function: object) -> None:
    """A function gets the parents by position, though its parameters may name them otherwise."""
    if len(parents) < 2 or not isfunction(function):
        return
    listed = signature(function).parameters.values()
    last = [each.name for each in listed if each.default is each.empty][-len(parents) :]
    named, given = ([text.casefold() for text in names] for names in (last, parents))
    if named != given and sorted(named) == sorted(given):
        raise MarkovError(
            f"The mechanism of {name!r} names its parameters {listing(last)}, but gets "
            f"{listing(parents)}, in the order of model.parents({name!r}). Put them in that order."
        )


def mechanism_boxes(model: Network) -> dict[str, Box]:
    """The box that makes each variable when nothing intervenes on it."""
    boxes = (part.kernel for part in model.mechanisms.values())
    return {box.name: box for box in boxes if isinstance(box, Box) and box.kind == "mechanism"}


def _suggested(kernels: Mapping[Any, Any]) -> type[Backend[Any]]:
    values = kernels.values()
    if all(issubclass(kind, np.ndarray | list | tuple | Table) for kind in set(map(type, values))):
        return Finite
    for name, value in kernels.items():
        if isinstance(value, Real | str | dict):
            raise MarkovError(
                f"The mechanism of {str(name)!r} is a {type(value).__name__}. A table is a list "
                f"with a probability for each state, as in [0.7, 0.3], nested once for each "
                f"parent. The names of the states go in `spaces`."
            )
    from markovcat.backends.gaussian.backend import Gaussian
    from markovcat.backends.gaussian.normal import Normal
    from markovcat.backends.sampler import Sampler

    return Gaussian if all(isinstance(value, Normal) for value in values) else Sampler


def backend_of(model: Network) -> Backend[Any]:
    if model.backend is None:
        raise MarkovError(
            "This model is a graph without mechanisms. Read a file that has tables, attach some "
            "with with_mechanisms, or use identify and estimate the effect from data."
        )
    return model.backend


def states(model: Network, name: str) -> tuple[Any, ...]:
    """The states of a variable, in the order of its axes."""
    types = model.graph.known([name])
    if model.own_boxes:
        types = model.own_boxes.types.get(name, types)
    if len(types) > 1:
        raise MarkovError(f"{name!r} is a box with several outputs. Ask for the states of each.")
    return backend_of(model).states(types[0])


def mechanism(model: Network, name: str) -> Result:
    """The kernel of a variable given its parents: a `Table`, a `Normal` or a simulation."""
    boxes = mechanism_boxes(model)
    if model.graph.known([name])[0] not in boxes:
        raise MarkovError(f"{name!r} is an input, so it has no mechanism.")
    kernel: Result = backend_of(model)(model.in_own_boxes(boxes[name].wiring))
    return kernel


def _assigned(values: Values | None) -> tuple[tuple[str, ...], Mapping[str, Any]]:
    """The names in an argument, and the values that it gives them. None leaves a name free."""
    if type(values) is tuple:
        return values and as_names(values), {}
    if type(values) is dict or isinstance(values, Mapping):
        return tuple(values), {name: value for name, value in values.items() if value is not None}
    return as_names(values), {}


def _valued(values: Mapping[str, Any] | None, argument: str) -> Mapping[str, Any]:
    names, known = _assigned(values)
    for name in names:
        if name not in known:
            raise MarkovError(f"{name!r} needs a value here. Write {argument}={{{name!r}: ...}}.")
    return known


def _question(
    model: Network,
    outcome: Sequence[str],
    do: Sequence[str],
    given: Sequence[str],
    valued: Sequence[str],
) -> Query:
    """Check the names of a query, and sort them into inputs and conditions."""
    names, graph = {*outcome, *do, *given}, model.graph
    if (
        len(names) < len(outcome) + len(do) + len(given)
        or not graph.parents.keys() >= names
        or graph.latent
        or graph.inputs
    ):
        read_roles(graph, {"an outcome": outcome, "intervened on": do, "given": given})
        model.visible(outcome, "an outcome", inputs=False)
    if graph.inputs:
        do = [*do, *[name for name in given if name in graph.inputs]]
        do += [name for name in graph.inputs if name not in names]
        given = [name for name in given if name not in graph.inputs]
        valued = [name for name in (*do, *given) if name in valued]
    translate = model.in_own_boxes if model.own_boxes else None
    return Query(model.mechanisms, do, outcome, given, valued, translate)


def _outcome(outcome: Names) -> tuple[str, ...]:
    if isinstance(outcome, str):
        return (outcome,)
    if isinstance(outcome, Mapping):
        raise MarkovError("An outcome takes no value. Give its name, and index the result.")
    names = as_names(outcome)
    if not names:
        raise MarkovError("The query has no outcome. Name at least one variable.")
    return names


def query(model: Network, outcome: Names, do: Values = (), given: Values = ()) -> Result:
    """`P(outcome | given ‖ do)`. Its inputs are the names without a value, in that order."""
    backend = backend_of(model)
    (do_names, settings), (given_names, evidence) = _assigned(do), _assigned(given)
    values = {**settings, **evidence}
    key = (id(model), _outcome(outcome), do_names, given_names, tuple(values))

    def prepare() -> tuple[Callable[[Sequence[Any]], Result], Query, Network]:
        question = _question(model, *key[1:])
        # The plan holds the model, so that no other can come to have its id.
        return backend.answer(question), question, model

    answer, question, _ = backend.remembered(key, prepare)
    result = answer([*map(values.__getitem__, question.valued)])
    if question.inputs and question.conditions and isinstance(result, Result):
        # The backend has put all the inputs first, but only those under `do` belong there.
        names = dict.fromkeys((*do_names, *given_names, *question.inputs))
        return result.reordered([name for name in names if name in result.inputs])
    return result


def value_of(model: Network, name: str, text: str) -> Any:
    """The value of a variable that a question writes as `text`."""
    try:
        states(model, name)
    except MarkovError:
        return typed_value(text)
    return text


def query_term(model: Network, term: Term) -> Result:
    """The answer to a question about one world that was written as text."""
    texts = values_of(term.do + term.given)
    values = {name: value_of(model, name, text) for name, text in texts.items()}
    outcome, *others = term.names
    do, given = ({name: values.get(name) for name in names} for names in others)
    kernel = query(model, outcome, do, given)
    return as_asked(kernel, term) if term.mean or values_of(term.outcome) else kernel


def query_many(
    model: Network, outcome: Names, given: Any, do: Mapping[str, Any] | None = None
) -> Array:
    """The distribution of `outcome` given each row. A missing value was not observed."""
    from markovcat.data.evidence import EvidenceTable, patterns
    from markovcat.data.weighted_rows import distinct_rows

    backend, settings, outcomes = backend_of(model), _valued(do, "do"), _outcome(outcome)
    evidence = EvidenceTable(given, model.graph.parents)
    columns, count = evidence.columns, evidence.size
    question = _question(model, outcomes, list(settings), list(columns), [*settings, *columns])
    _all_set(question.inputs, {**settings, **columns})
    spaces = [Space(name, states(model, name)) for name in question.valued]
    shape = [len(states(model, name)) for name in outcomes]
    check_size(count * prod(shape), "The result")
    places = np.empty((len(spaces), count), np.intp)
    for row, name, space in zip(places, question.valued, spaces):
        row[:] = space.index(settings[name]) if name in settings else evidence.places(space)
    parts, order = [], []
    for observed, rows, cases in patterns(places):
        names = list(compress(question.valued, observed))
        if unset := sorted(set(question.inputs).difference(names)):
            raise MarkovError(f"The input {unset[0]!r} has no value in row {rows[0]}. Give it one.")
        conditions = [name for name in question.conditions if name in names]
        distinct, copies = distinct_rows(cases, len(rows))
        asked = (
            question if all(observed) else replace(question, conditions=conditions, valued=names)
        )
        parts.append(backend.answer_many(asked, cases.take(distinct, axis=1)).take(copies, axis=0))
        order.append(rows)
    if len(parts) > 1:
        return np.concatenate(parts)[np.argsort(np.concatenate(order))]
    return parts[0] if parts else np.empty((0, *shape))


def marginals(
    model: Network, do: Mapping[str, Any] | None = None, given: Mapping[str, Any] | None = None
) -> dict[str, Result]:
    """The distribution of each observed variable that is neither set nor given."""
    settings, evidence = _valued(do, "do"), _valued(given, "given")
    values = {**settings, **evidence}
    outcomes = [name for name in model.observed if name not in values]
    question = _question(model, (), list(settings), list(evidence), list(values))
    results = backend_of(model).answer_each(
        replace(question, outcomes=outcomes), [values[name] for name in question.valued]
    )
    return dict(zip(outcomes, results))


def _all_set(inputs: Sequence[str], values: Mapping[str, Any]) -> list[Any]:
    if unset := [name for name in inputs if name not in values]:
        raise MarkovError(
            f"The input {unset[0]!r} has no law, so it needs a value. Write "
            f"do={{{unset[0]!r}: ...}}."
        )
    return [values[name] for name in inputs]


def sample(
    model: Network, n: int, do: Mapping[str, Any] | None = None, seed: Any = None
) -> Columns:
    """A column of `n` draws for each input and each observed variable."""
    backend, settings = backend_of(model), _valued(do, "do")
    inputs = _question(model, (), list(settings), (), ()).inputs
    if not isinstance(n, Integral) or n < 0:
        raise MarkovError(f"Cannot draw {n!r} rows. Give a whole number that is not negative.")
    names = [*model.inputs, *model.observed]
    require_draws(int(n), len(model.graph.nodes))
    wiring = model.in_own_boxes(model.kernel(names, inputs))
    columns = backend.sample(wiring, int(n), _all_set(inputs, settings), seed)
    finite = {}
    for name in names:
        with suppress(MarkovError):  # a measurement has no states
            finite[name] = states(model, name)
    return Columns(zip(names, columns), finite)
