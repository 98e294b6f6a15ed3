"""What a backend provides, and the one interpreter that every backend shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

from numpy.typing import NDArray

from markovcat.backends.findings import Dependence, Finding, agree, decided
from markovcat.errors import MarkovError
from markovcat.graphs.mixed_graph import soft_input
from markovcat.memory import memory_budget
from markovcat.notation.formulas import box_name
from markovcat.result import Result
from markovcat.syntax import to_box, to_wiring
from markovcat.wiring.calculus import copy_law, named
from markovcat.wiring.core import Box, Builder, Types, Wires, Wiring, definitions
from markovcat.wiring.netlist import Key, Part, assemble

K = TypeVar("K")
T = TypeVar("T")
R = TypeVar("R", covariant=True)

MAX_PREPARED = 64


@dataclass
class Query:
    """The law of `outcomes` given `conditions`, in the network of `parts` cut off at `inputs`.

    Each key is also a type and a label, unless `ports` gives those. `translate` takes the parts
    to the backend's boxes and types.
    `valued` lists the inputs, then the conditions, that get values.
    """

    parts: Mapping[Key, Part]
    inputs: Sequence[Any]
    outcomes: Sequence[Any]
    conditions: Sequence[Any]
    valued: Sequence[Any]
    translate: Callable[[Wiring], Wiring] | None = None
    ports: Mapping[Key, tuple[str, str]] | None = None

    def types(self, keys: Sequence[Any]) -> Sequence[str]:
        return [self.ports[key][0] for key in keys] if self.ports else keys

    def labels(self, keys: Sequence[Any]) -> Sequence[str]:
        return [self.ports[key][1] for key in keys] if self.ports else keys

    @cached_property
    def wiring(self) -> Wiring:
        """The kernel from the inputs to the outcomes and then the conditions."""
        outputs = [*self.outcomes, *self.conditions]
        wiring = assemble(dict(zip(self.inputs, self.types(self.inputs))), self.parts, outputs)
        wiring = self.translate(wiring) if self.translate else wiring
        if self.ports:
            return named(wiring, self.labels(self.inputs), self.labels(outputs))
        return wiring

    def positions(self) -> tuple[list[int], list[int]]:
        """Where the names in `valued` are among the inputs, and among the conditions."""
        valued = set(self.valued)
        return (
            [position for position, name in enumerate(self.inputs) if name in valued],
            [position for position, name in enumerate(self.conditions) if name in valued],
        )


class _Giving(Protocol[R]):
    """A backend whose `result` has the type `R`, which is then that of calling it."""

    def interpret(self, wiring: Wiring) -> Any: ...

    def result(self, kernel: Any, wiring: Wiring) -> R: ...


class Backend(ABC, Generic[K]):
    """An interpretation of diagrams in one Markov category, whose kernels have the type `K`.

    `spaces` gives each type its meaning and `kernels` each box. A backend implements `load`,
    then either `identity`, `extend` and `select` or a `contract` of its own, and `condition` if
    it sets `has_conditionals`.
    """

    has_conditionals = False
    exact_conditionals = True  # False if they agree with their sources in law, but not as values

    def __init__(self, spaces: Mapping[str, Any], kernels: Mapping[Any, Any]) -> None:
        boxes = list(map(to_box, kernels))
        self.spaces, self.regimes = dict(spaces), _regimes(boxes)
        self.kernels = self.load_all(boxes, list(kernels.values()))

    @classmethod
    def inferring(
        cls, spaces: Mapping[str, Any], kernels: Mapping[Box, Any], **options: Any
    ) -> Self:
        """The backend for `kernels`. One that can tell missing spaces from them overrides this."""
        return cls(spaces, kernels, **options)

    @abstractmethod
    def load(self, box: Box, value: Any) -> K:
        """Check what the user gave for `box`, and return it as a kernel."""

    def load_all(self, boxes: Sequence[Box], values: Sequence[Any]) -> dict[Box, K]:
        """`load` for each box. A backend overrides this if checking many at once is quicker."""
        return dict(zip(boxes, map(self.load, boxes, values)))

    def check_definitions(self) -> None:
        """Refuse a value that was given for a conditional and is no version of it."""

    def extended(self, kernels: Mapping[Any, Any]) -> Self:
        """A copy that has values for more boxes, or other values for some."""
        loaded = self.load_all(list(map(to_box, kernels)), list(kernels.values()))
        backend = self.with_kernels(loaded)
        backend.check_definitions()
        return backend

    def with_kernels(self, kernels: Mapping[Box, K]) -> Self:
        """`extended` for kernels that are in the backend's own form, such as fitted ones.

        They are not checked, since fits to data need not agree with each other.
        """
        backend = copy(self)
        backend.kernels = {**self.kernels, **kernels}
        backend.regimes = self.regimes | _regimes(kernels)
        return backend

    def identity(self, types: Types) -> K:
        """The identity on `types`."""
        raise NotImplementedError

    def extend(self, joint: K, kernel: K, reads: Sequence[int]) -> K:
        """Run `kernel` on the outputs of `joint` at `reads`, and append its outputs to them."""
        raise NotImplementedError

    def select(self, joint: K, positions: Sequence[int]) -> K:
        """Copy, discard and reorder outputs so that those at `positions` are left."""
        raise NotImplementedError

    def condition(self, joint: K, box: Box) -> K:
        """The conditional `box` of `joint`, which interprets `box.source`."""
        raise NotImplementedError

    def contract(self, wiring: Wiring, kernels: Sequence[K]) -> K:
        """The kernel of a wiring, given that of each occurrence. Wires end with their last use."""
        last_use = {wire: i for i, node in enumerate(wiring.nodes) for wire in node.inputs}
        last_use.update(dict.fromkeys(wiring.outputs, len(wiring.nodes)))
        joint, row = self.identity(wiring.dom), list(range(len(wiring.dom)))
        for i, (node, kernel) in enumerate(zip(wiring.nodes, kernels)):
            joint = self.extend(joint, kernel, [row.index(wire) for wire in node.inputs])
            row += node.outputs
            live = [position for position, wire in enumerate(row) if last_use.get(wire, -1) > i]
            if len(live) < len(row):
                joint, row = self.select(joint, live), [row[position] for position in live]
        return self.select(joint, [row.index(wire) for wire in wiring.outputs])

    def builtin(self, box: Box) -> K:
        """The kernel of a box that has neither a value nor a source."""
        raise MarkovError(
            f"{type(self).__name__} has no value for the box {box_name(box)!r}. Add one to its "
            f"kernels."
        )

    def result(self, kernel: K, wiring: Wiring) -> K | Result:
        """What users get for the kernel of `wiring`."""
        return kernel

    def interpret(self, wiring: Wiring) -> K:
        """The kernel of a wiring."""
        return self.contract(wiring, self.kernels_of(wiring))

    def kernels_of(self, wiring: Wiring) -> list[K]:
        """The kernel of each occurrence. Each definition that is needed is interpreted once."""
        with suppress(KeyError):
            return [self.kernels[node.box] for node in wiring.nodes]
        needed, known = definitions(wiring, known=self.kernels), dict[Box, K]()
        conditionals = [box for box in needed if box.source is not None and box.given]
        if conditionals and not self.has_conditionals:
            raise MarkovError(
                f"{type(self).__name__} has no conditionals, so it cannot interpret "
                f"{box_name(conditionals[-1])}. Give that box a kernel, or use another backend."
            )
        self.admit(needed)
        kernels = ChainMap(known, self.kernels)
        for box in needed:
            if box.source is None:
                known[box] = self.builtin(box)
            else:
                joint = self.contract(box.source, [kernels[node.box] for node in box.source.nodes])
                known[box] = self.condition(joint, box) if box.given else joint
        return [kernels[node.box] for node in wiring.nodes]

    def admit(self, boxes: Sequence[Box]) -> None:
        """Refuse, before any work is done, boxes whose kernels would not fit in memory together."""

    @memory_budget()
    def __call__(self: _Giving[R], diagram: object) -> R:
        """Interpret a diagram."""
        wiring = to_wiring(diagram)
        return self.result(self.interpret(wiring), wiring)

    def states(self, name: Any) -> tuple[Any, ...]:
        """The states of a type, if they can be listed."""
        if isinstance(states := self.spaces.get(name), list | tuple | range):
            return tuple(states)
        raise MarkovError(
            f"{type(self).__name__} mechanisms have no list of states, which needs tables. Use "
            f"query with names in place of values, which gives the whole kernel."
        )

    # Queries. `point` is enough to answer them. A backend overrides the rest to be quicker.

    def point(self, name: str, value: Any) -> K:
        """The kernel without inputs that always gives this value of the type `name`."""
        raise MarkovError(
            f"{type(self).__name__} cannot give {name!r} a value, as it has no method `point`. "
            f"Name the variable without a value, which gives the whole kernel."
        )

    def posterior(
        self, wiring: Wiring, inputs: Mapping[int, Any], given: int, evidence: Mapping[int, Any]
    ) -> K | Result:
        """The result for `wiring` conditioned on its last `given` outputs, at some values.

        `inputs` and `evidence` give values by position among the inputs and among those last
        outputs. The result reads the other inputs, then the other conditions.
        """
        count, cut = len(wiring.dom), len(wiring.cod) - given
        values = {**inputs, **{count + position: value for position, value in evidence.items()}}
        types = wiring.dom + wiring.cod[cut:]
        labels = wiring.input_labels + wiring.output_labels[cut:]
        free = [port for port in range(len(types)) if port not in values]
        builder = Builder([types[port] for port in free], [labels[port] for port in free])
        wires, points = dict(zip(free, builder.inputs)), {}
        for port, value in values.items():
            box = Box(f"{labels[port]}={value}", (), (types[port],))
            points[box], (wires[port],) = self.point(types[port], value), builder.add(box, ())
        reads = [wires[port] for port in (*range(count, len(types)), *range(count))]
        outputs = builder.inline(Box.defined(wiring, given).wiring if given else wiring, reads)
        return self.with_kernels(points)(builder.finish(outputs, wiring.output_labels[:cut]))

    def answer(self, query: Query) -> Callable[[Sequence[Any]], Any]:
        """A model's query as a function of the values of `query.valued`."""
        (inputs, evidence), given = query.positions(), len(query.conditions)
        return lambda values: self.posterior(
            query.wiring,
            dict(zip(inputs, values)),
            given,
            dict(zip(evidence, values[len(inputs) :])),
        )

    def answer_each(self, query: Query, values: Sequence[Any]) -> Sequence[Any]:
        """The answer for each outcome on its own. Every condition has a value."""
        return [self.answer(replace(query, outcomes=[name]))(values) for name in query.outcomes]

    def answer_many(self, query: Query, places: NDArray[Any]) -> NDArray[Any]:
        """The distribution of the outcomes for each column of `places`, or NaN if it is null.

        Every input and condition is in `query.valued`. `places` has a row for each, which holds
        positions among its `states`.
        """
        raise MarkovError(f"{type(self).__name__} cannot answer for many rows. Use query for each.")

    def remembered(self, key: Hashable, prepare: Callable[[], T]) -> T:
        """The plan of a recent query that had this key, or else a new one from `prepare`."""
        plans = self.prepared
        plan: T | None = plans.get(key)
        if plan is None:
            if len(plans) >= MAX_PREPARED:
                plans.clear()
            plan = plans[key] = prepare()
        return plan

    # Draws

    def sample(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[Any]:
        """An array of `n` draws for each output, with a value given for each input."""
        raise MarkovError(f"{type(self).__name__} cannot be sampled. Use another backend.")

    def sample_each(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[Any]:
        """`sample`, with an array of `n` values for each input."""
        raise MarkovError(
            f"Cannot decide independence in {type(self).__name__}, which has neither the method "
            f"`dependence` nor `sample_each`. Give no backend, to reason from the wiring."
        )

    # Properties of kernels. The functions of these names in `regularity` say what each means.

    def dependence(self, wiring: Wiring, x: Wires, y: Wires, z: Wires) -> Dependence | None:
        """Decide `X ⊥ Y | Z`, or return None to have it tested on draws.

        No wire of `x` or `y` is in `z`, and none of `y` is an input.
        """
        return None

    def undecided(self) -> Finding:
        """The finding for a property that the backend has no way to tell."""
        return Finding("undecidable", f"{type(self).__name__} has no test for it")

    def conditionals_exist(self) -> Finding:
        """Whether its category has conditionals, even if it cannot compute them."""
        if self.has_conditionals:
            return Finding("holds", f"{type(self).__name__} has conditionals")
        return Finding("undecidable", f"{type(self).__name__} does not declare conditionals")

    def equal(self, first: Wiring, second: Wiring) -> Finding:
        same = agree(self(first), self(second))
        return decided(same, "the two sides are equal", "the two sides differ")

    def absolutely_continuous(self, q: Wiring, p: Wiring) -> Finding:
        return Finding("holds", "the two are one diagram") if q == p else self.undecided()

    def dominated(self, q: Wiring, p: Wiring) -> Finding:
        return self.absolutely_continuous(q, p)

    def has_density(self, kernel: Wiring) -> Finding:
        return self.has_positive_density(kernel)

    def has_positive_density(self, kernel: Wiring) -> Finding:
        return self.undecided()

    def positive(self, kernel: Wiring) -> Finding:
        return self.has_positive_density(kernel)

    def continuous(self, kernel: Wiring) -> Finding:
        return self.undecided()

    def complete(self, kernel: Wiring) -> Finding:
        return self.undecided()

    def is_function(self, box: Box, run: Wiring | None, inputs: Mapping[int, Any]) -> bool | None:
        """Whether a box draws nothing, or None if the backend cannot tell.

        One that cannot is asked again with a `run` that ends in the box, and some of its `inputs`.
        """
        return self.equal(*copy_law(box.wiring)).holds

    @cached_property
    def prepared(self) -> dict[Hashable, Any]:
        """Room for the plans of recent queries. It is no part of a pickle."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "prepared"}


def _regimes(boxes: Iterable[Box]) -> dict[str, str]:
    """What a box makes may be set softly. This maps the type of each such input to its target."""
    return {soft_input(name): name for box in boxes for name in box.cod}


def as_backend(backend: object) -> Backend[Any]:
    """An argument that must be a backend."""
    if not isinstance(backend, Backend):
        raise MarkovError(f"Expected a backend but got {backend!r}. A model's is its .backend.")
    return backend
