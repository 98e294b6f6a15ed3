"""From a question and data to bounds: a point where there is one, or else the best program."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from math import isinf, prod
from typing import Any, Protocol, Self, TypeVar

from markovcat.bounds_checker.certificate import Evidence
from markovcat.bounds_checker.program import ROUNDING, columns, quotient
from markovcat.bounds_checker.responses import require_few
from markovcat.causal.network import Network
from markovcat.causal.partial_identification import confidence
from markovcat.causal.partial_identification.result import Bounds, BoundsTable
from markovcat.causal.partial_identification.search import BoundsSearch, Infeasible
from markovcat.causal.partial_identification.tables import Tables, Tabulation, open_tables
from markovcat.causal.partial_identification.writing import Refutation, as_model
from markovcat.errors import MarkovError, PositivityError
from markovcat.estimation.difference import EstimatedNumber
from markovcat.keywords import advice, keyword
from markovcat.names import Names, listing
from markovcat.questions.terms import Contrast, Term

M = TypeVar("M", bound=Network)

MAX_TABLE_ENTRIES = 200
MAX_QUICK_CELLS = 256
MAX_IDENTIFIED_CELLS = 1_024  # past these joint states, the formula is far quicker than a program


class Identifying(Protocol):
    """The methods of a `CausalModel` that give a point."""

    def hide(self, names: Names) -> Self: ...
    def identify(self, outcome: str) -> Any: ...
    def estimate(self, question: str, data: object) -> EstimatedNumber: ...


def _refuted(
    search: BoundsSearch, reading: Tabulation, question: Term | Contrast, level: float
) -> Bounds[M]:
    """The inequality that the tables break, and the bounds of the nearest ones that do not."""
    program, fitted, ends = reading.program, search.fitted(), None
    for independent in (True, False):
        with suppress(Infeasible, PositivityError):
            low, high = BoundsSearch(fitted, quotient(fitted, question), independent).sides(False)
            ends = low.bound, high.bound
            break
    if (weights := search.refutation()) is None:  # the tables miss by no more than rounding
        return Bounds(str(question), *ends or ())
    counted = all(not t.weights or t.evident_kind == "counts" for t in reading.data.sets.values())
    by_chance = confidence.chance_explains(program, level) if counted else None
    found = Bounds[M].of(Evidence(program, question, None, weights))
    found = replace(found, nearest=ends, refutation=Refutation.of(program, weights, by_chance))
    if ends and by_chance is not False and search.plain.breaks_equality():
        note = "No sample meets an equality exactly, so the bounds are those of the nearest tables."
        return replace(found, lower=ends[0], upper=ends[1], notes=(note,))
    return found


def _bounds(
    model: M,
    question: Term | Contrast,
    keywords: Mapping[str, Any],
    quick: bool,
    reading: Tabulation,
) -> Bounds[M]:
    """The bounds from one program, with the interval and all that a reader should know."""
    (program, data, left_out), question = reading, reading.spelt(question)
    level, wanted = keywords.get("level", 0.95), bool(keywords.get("interval"))
    if wanted and data.surveys:
        raise MarkovError(
            f"Intervals for bounds need counts of independent cases, and these are survey "
            f"weights. Leave out {keyword('interval', True)}."
        )
    search = BoundsSearch(program, quotient(program, question))
    try:
        found = Bounds[M].of(Evidence(program, question, search.sides(models=not quick)))
    except Infeasible:
        found = _refuted(search, reading, question, level)
    notes = [*found.notes, *(note for usage in data.usage(wanted) for note in usage.notes(""))]
    if left_out:
        notes.append(
            f"The calculation leaves out {listing(left_out)}, since it takes only discrete "
            f"variables with few joint states. The bounds hold, but may be wider for it."
        )
        found = replace(found, sharp=False, attained=None)
    if any(table.missing for table in data.sets.values()):
        assumed = "the rows with a gap, which are left out whole, are a random part of all"
        found = replace(found, assumptions=(*found.assumptions, assumed))
    known = (*data.variables, *left_out, *model.graph.marks.get("selected", ()))
    if absent := [name for name in model.observed if name not in known]:
        notes.append(f"No table has {listing(absent)}, which therefore counts as unmeasured.")
    interval = confidence.confidence_interval(program, question, level) if wanted else None
    if wanted and interval is None:
        notes.append(f"There is no interval: the graph is rejected at the level {1 - level:.3g}.")
    spaces = {name: variable.states for name, variable in data.variables.items()}
    modelled = partial(as_model, kind=type(model), spaces=spaces)
    return replace(
        found, interval=interval, level=level, notes=(*dict.fromkeys(notes),), modelled=modelled
    )


def _estimator(
    model: Identifying, tables: Tables, keywords: Mapping[str, Any]
) -> Callable[[], Bounds[M]] | None:
    """The way to estimate the question from the laws at hand, if they identify it."""
    question, laws = tables.question, tables.sources
    if absent := set(tables.graph.observed) - tables.measured:
        model = model.hide(absent)
    at_hand: dict[str, Any] = {"experiments": [law.intervened for law in laws]}
    if len({frozenset(columns(law)) for law in laws}) > 1 or any(law.given for law in laws):
        at_hand = {"laws": list(map(str, laws))}
    passed = {key: keywords[key] for key in keywords.keys() - {"monotone"}}

    def estimate() -> Bounds[M]:
        if isinstance(question, Term) and question.outcome[1:]:  # an event of several variables
            table = effects[0].estimate(**passed | {"interval": False})
            ends, interval, notes = (float(table),) * 2, None, table.diagnostics.notes
        else:
            number = model.estimate(str(question), **at_hand, **passed)
            ends, interval, notes = number.bounds, number.any_interval, number.diagnostics.notes
        low, high = (end if isinf(end) else Fraction(end) for end in ends)
        found = Bounds[M](str(question), low, high, low == high, level=keywords["level"])
        notes = ["It is identified, and was estimated from its formula.", *notes]
        return replace(found, interval=interval, notes=tuple(notes))

    with suppress(MarkovError):  # as for a question about a variable that no table has
        effects = [model.identify(str(term), **at_hand) for term in question.terms]
        if all(effects):
            return estimate
    return None


def _identified(
    tables: Tables, solve: Callable[[Tabulation], Bounds[M]], estimate: Callable[[], Bounds[M]]
) -> Bounds[M]:
    """A small program's point, which is exact and has a certificate, or else the formula's."""
    found = Bounds[M]("")
    with suppress(MarkovError):  # it is too large, or its gaps need the formula
        found = tables.fullest(solve, tries=2, most_cells=MAX_IDENTIFIED_CELLS)
    if not found.refutation and (found.determined or (found.attained and found.width <= ROUNDING)):
        value = found.attained[0] if found.attained else found.lower  # multipliers may be rounded
        return replace(found, lower=value, upper=value, sharp=True)
    try:
        point = estimate()
    except MarkovError:  # a covariate is continuous, or the formula's tables are too large
        found = tables.fullest(solve)
        way = advice("model.estimate", "'markovcat estimate'")
        note = f"It is identified, so {way} may give a point, with a family to fit."
        return replace(found, notes=(*found.notes, note))
    if point.width and found.width <= point.width + ROUNDING:
        return found
    refutation = found.refutation if found.lower is None else None
    return replace(point, refutation=refutation, assumptions=found.assumptions)


def find_bounds(
    model: M,
    question: Term | Contrast,
    keywords: Mapping[str, Any],
    formulas: Identifying | None = None,
    quick: bool = False,
) -> Bounds[M]:
    """Bounds on one number. `keywords` are the arguments of `model.bounds`.

    A `quick` search takes small programs only, and seeks no model that attains their bounds.
    """
    for term in question.terms:
        term.require_one_number()
    solve = partial(_bounds, model, question, keywords, quick)
    with open_tables(model.graph, question, keywords) as tables:
        if formulas and (estimate := _estimator(formulas, tables, keywords)):
            return _identified(tables, solve, estimate)
        return tables.fullest(solve, most_cells=MAX_QUICK_CELLS if quick else None)


def bounds_table(
    model: M,
    term: Term,
    keywords: Mapping[str, Any],
    most: int = MAX_TABLE_ENTRIES,
    quick: bool = False,
) -> BoundsTable[M]:
    """Bounds on a term at each state of the variables to which it gives none."""
    axes = term.axes

    def entry(reading: Tabulation, at: Mapping[str, str]) -> Bounds[M]:
        asked = term.restated(lambda name, state: at[name] if state is None else state)
        asked.require_one_number()
        try:
            return _bounds(model, asked, keywords, quick, reading)
        except PositivityError:
            return Bounds(str(asked), notes=("Some conditions have probability zero.",))

    def solve(reading: Tabulation) -> BoundsTable[M]:
        spaces = [reading.program.structure.states[name] for name in axes]
        require_few(prod(map(len, spaces)), most, "entries")
        entries = {at: entry(reading, dict(zip(axes, at))) for at in product(*spaces)}
        return BoundsTable(str(term), axes, entries)

    with open_tables(model.graph, term, keywords) as tables:
        return tables.fullest(solve, most_cells=MAX_QUICK_CELLS if quick else None)
