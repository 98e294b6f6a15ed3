"""Transitional conditional independence (Definition 3.2) in one interpretation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypedDict, Unpack

import numpy as np

from markovcat.backends.protocol import Backend, as_backend
from markovcat.backends.samples import Column, check_count, generator
from markovcat.errors import MarkovError
from markovcat.names import as_tuple, independence_text, listing, unknown
from markovcat.proofs.significance import independence_test
from markovcat.proofs.tactics.rules import kernel_from
from markovcat.result import Result
from markovcat.verdict import Verdict
from markovcat.wiring.core import Box, Wires, Wiring
from markovcat.wiring.netlist import Part


class SampleOptions(TypedDict, total=False):
    """For a test on draws: values to try for each input, the draws, the level and the seed."""

    inputs: Mapping[str, Any] | None
    n: int
    level: float
    seed: Any


@dataclass(frozen=True, repr=False)
class ExactIndependence(Verdict):
    """An exact answer: truthy with the kernel Q as its `witness`, or falsy with a `violation`."""

    claim: str
    violation: object = None
    _find_witness: Callable[[], Result] | None = field(default=None, compare=False)
    exact: ClassVar[bool] = True

    @property
    def holds(self) -> bool:
        """Whether the claim is true in the backend."""
        return self.violation is None

    @cached_property
    def witness(self) -> Result | None:
        """The kernel that shows the claim, if it holds and has one."""
        return self._find_witness() if self and self._find_witness else None

    def __repr__(self) -> str:
        return f"<{self.claim} holds>" if self else f"<{self.claim} fails: {self.violation}>"


@dataclass(frozen=True, repr=False)
class SampleTest(Verdict):
    """A test on draws. Truthy if it does not reject, which is no proof: there is no witness."""

    claim: str
    p_value: float
    level: float
    draws: int
    exact: ClassVar[bool] = False
    witness: ClassVar[None] = None

    @property
    def holds(self) -> bool:
        """Whether the claim passes the test."""
        return self.p_value > self.level

    @property
    def violation(self) -> str | None:
        """The level and the p-value, if the test rejects."""
        return None if self else f"the test rejects at level {self.level:g}: p = {self.p_value:.2g}"

    def __repr__(self) -> str:
        return (
            f"<Test of {self.claim} on {self.draws:,} draws: {'not ' if self else ''}rejected at "
            f"level {self.level:g}, p = {self.p_value:.2g}>"
        )


class WireSets(NamedTuple):
    """The sets of `X ⊥ Y | Z`, as wires of a wiring. They may overlap."""

    wiring: Wiring
    x: Wires
    y: Wires
    z: Wires

    @property
    def essential(self) -> WireSets:
        """The wires that matter: z determines its own, and X must ignore the inputs anyway."""
        x, y, z = (tuple(dict.fromkeys(wires)) for wires in self[1:])
        x = tuple(wire for wire in x if wire not in z)
        y = tuple(wire for wire in y if wire not in z and wire >= len(self.wiring.dom))
        return WireSets(self.wiring, x, y, z)

    def __str__(self) -> str:
        return independence_text(*([self.wiring.labels[w] for w in wires] for wires in self[1:]))


def decide(backend: Backend[Any], sets: WireSets) -> ExactIndependence | None:
    """Whether `K(x, y, z ‖ T) = Q(x ‖ z) ⊗ K(y, z ‖ T)` for some Q, if the backend can tell."""
    found = as_backend(backend).dependence(*sets.essential)
    return found and ExactIndependence(
        str(sets), found.violation, lambda: _witness(backend, found.witness(), sets)
    )


def independent_in(
    backend: Backend[Any], sets: WireSets, **options: Unpack[SampleOptions]
) -> ExactIndependence | SampleTest:
    """Decide `X ⊥ Y | Z`, or else test it on draws."""
    decision = decide(backend, sets)
    known = SampleOptions.__annotations__ if decision is None else {}
    if others := sorted(options.keys() - known.keys()):
        raise unknown("option", others[0], known, f"for {type(backend).__name__}")
    return _test(backend, sets, **options) if decision is None else decision


def _witness(backend: Backend[Any], kernel: Any, sets: WireSets) -> Result:
    """Q from `z` to `x`, given its value on the essential wires."""
    (wiring, x, _, z), (_, made, _, read) = sets, sets.essential
    box = Box("Q", *(tuple(wiring.types[wire] for wire in wires) for wires in (read, made)))
    diagram = kernel_from(wiring, z, [Part(box, read, made)], x)
    witness: Result = (backend.extended({box: kernel}) if made else backend)(diagram)
    return witness


def _test(
    backend: Backend[Any],
    sets: WireSets,
    inputs: Mapping[str, Any] | None = None,
    n: int = 5000,
    level: float = 0.01,
    seed: Any = 0,
) -> SampleTest:
    """Draw each input evenly from the values to try, and test X against Y and the inputs."""
    wiring, x, y, z = sets.essential
    rng, n, labels, tried = generator(seed), check_count(n), wiring.input_labels, inputs or {}
    if not (isinstance(level, float) and 0 < level < 1):
        raise MarkovError(f"The level is {level!r}. Give a number between 0 and 1, such as 0.01.")
    if strangers := [label for label in tried if label not in labels]:
        raise unknown("input", strangers[0], labels)
    if missing := [label for label in labels if not as_tuple(tried.get(label))]:
        raise MarkovError(
            f"The test needs values to try for {listing(missing)}, as inputs have no law. Write "
            f"inputs={{{missing[0]!r}: [...]}}."
        )
    settings = [_column(as_tuple(tried[label]), rng, n) for label in labels]
    others = (*(wire for wire in range(len(labels)) if wire not in z), *y)
    draws = backend.sample_each(wiring.select(x + others + z), n, settings, rng)
    cut = len(x + others)
    result = independence_test(draws[: len(x)], draws[len(x) : cut], draws[cut:], rng)
    return SampleTest(str(sets), result.p_value, level, n)


def _column(values: tuple[Any, ...], rng: np.random.Generator, n: int) -> Column:
    mixed = len({isinstance(value, str) for value in values}) > 1  # such as "⋆" beside numbers
    choices: Column = np.array(values, object if mixed else None)
    return choices[rng.integers(len(values), size=n)]
