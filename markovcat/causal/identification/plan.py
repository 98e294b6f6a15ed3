"""Plans of identification, which both the estimand and its proof are read from.

A plan peels variables off an interventional kernel. Each `Factor` is a conditional of the kernel
that is made of the same mechanisms in some `source` that is already known, and so can be read
there. Sets of variables are masks of `graphs.bitsets.MaskedGraph`. Nothing changes a plan, but its
classes are not frozen, which would slow the search that makes thousands.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from markovcat.graphs.bitsets import Rerouting, World
from markovcat.questions.laws import Selection

# In what sense the kernel that was asked for is to equal the formula.
Sense: TypeAlias = Literal["pointwise", "almost sure", "continuous"]


class Units(NamedTuple):
    """Whom a source covers: a population, and in it the units that meet some conditions.

    The source reads the conditions in `given`, and has those in `selected` at their `states` only.
    """

    population: str | None = None
    differs: int = 0  # the mechanisms that are not the target's
    given: int = 0
    selected: int = 0
    states: Selection = ()

    @property
    def conditions(self) -> int:
        return self.given | self.selected


EVERYONE = Units()


@dataclass(eq=False, slots=True)
class MaskedLaw:
    """The law at hand with this `number`, in masks.

    It reads its `inputs`, which are set or given, and measures the variables `drawn`. The
    mechanisms in `changed` are not the target's, since they are set or differ.
    """

    number: int
    world: World
    inputs: int
    drawn: int
    changed: int
    among: Units = EVERYONE
    terms: int = 1


@dataclass(eq=False, slots=True)
class Factor:
    """The conditional of `targets` given `rest`, which reads only `reads`.

    It is made of the mechanisms in `component`. Without a `source` it is a policy. `closed` are the
    inputs of the source that the true kernel ignores and no wire supplies, such as the napkin's Z.
    In a counterfactual, `reroutings` name the inputs at which it reads some of `reads`.
    """

    targets: int
    rest: int
    reads: int
    component: int
    source: MaskedLaw | Product | None
    closed: int = 0
    reroutings: tuple[Rerouting, ...] = ()

    @property
    def given(self) -> int:
        """What it conditions on in the source."""
        return self.reads & self.source.drawn if self.source else 0

    @property
    def inputs(self) -> int:
        """What it takes as the source's inputs."""
        return self.source.inputs if self.source else self.reads

    @property
    def known(self) -> MaskedLaw | Product:
        """The source of a factor that is exchanged."""
        if self.source is None:
            raise RuntimeError("A policy is never exchanged.")
        return self.source

    @property
    def width(self) -> int:
        return (self.targets | self.reads).bit_count()

    @property
    def quotient(self) -> Product | None:
        """What is left of the source if its law of the conditions cancels."""
        source = self.source
        if not isinstance(source, Product) or not source.leading or self.closed:
            return None
        leading = source.factors[: source.leading]
        return Product(source.world, self.targets, leading, among=source.among)

    @property
    def terms(self) -> int:
        """How many probability terms it prints as. A nested conditional is a ratio."""
        if not isinstance(self.source, Product):
            return (self.source.terms if self.source else 1) + self.closed.bit_count()
        if quotient := self.quotient:
            return quotient.terms
        return self.source.terms * (2 if self.given else 1) + self.closed.bit_count()


@dataclass(eq=False)
class Product:
    """The law of `outputs` in `world`. Each factor leaves its `rest` to those after it.

    If the product is conditioned on a `rest`, the `leading` factors before it are the conditional.
    """

    world: World
    outputs: int
    factors: tuple[Factor, ...]
    leading: int = 0
    among: Units = EVERYONE

    @property
    def drawn(self) -> int:
        """The variables that are neither set nor conditions."""
        return self.world.running & ~self.among.conditions

    @cached_property
    def inputs(self) -> int:
        mask = 0
        for factor in self.factors:
            mask |= factor.inputs | factor.reads
        return (mask & ~self.world.running | self.among.given) & ~self.among.selected

    @cached_property
    def terms(self) -> int:
        return sum(factor.terms for factor in self.factors)
