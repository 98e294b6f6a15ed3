"""What a theorem may rest on. Each kind of assumption is a statement about some wirings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property, singledispatch
from typing import Any

from markovcat.wiring.core import Wiring


@singledispatch
def printed(assumption: object, latex: bool) -> str:
    """`markovcat.notation` registers the printer, so that the checker need not import it."""
    return type(assumption).__name__


@dataclass(frozen=True, repr=False)
class Assumption:
    """`str` gives the statement in the paper's notation, and `latex` typesets it."""

    @property
    def wirings(self) -> tuple[Wiring, ...]:
        """The wirings that it is about."""
        return tuple(getattr(self, field.name) for field in fields(self))

    def mapped(self, change: Callable[[Wiring], Wiring]) -> Assumption:
        """The same statement about the image of each wiring."""
        return type(self)(*map(change, self.wirings)) if self.wirings else self

    def written(self, notation: Any) -> str:
        """How a kind that the checker does not know, and so defines elsewhere, is printed."""
        raise NotImplementedError

    @property
    def latex(self) -> str:
        """The assumption for mathematics mode."""
        return printed(self, True)

    @cached_property
    def _text(self) -> str:
        return printed(self, False)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


@dataclass(frozen=True, repr=False)
class Hypothesis(Assumption):
    """The equation `lhs = rhs`."""

    lhs: Wiring
    rhs: Wiring


@dataclass(frozen=True, repr=False)
class Dominated(Assumption):
    """`q ≪ p` (Definition 1.3): at each input, what is null for `p` is null for `q`."""

    q: Wiring
    p: Wiring


@dataclass(frozen=True, repr=False)
class Conditionals(Assumption):
    """Every kernel has conditionals, as on standard measurable spaces (Definition 1.1)."""


@dataclass(frozen=True, repr=False)
class Continuous(Assumption):
    """`t` is a Feller continuous kernel between Polish spaces (Definition 4.3)."""

    t: Wiring


@dataclass(frozen=True, repr=False)
class FullSupport(Assumption):
    """The state `nu` is positive on every non-empty open set."""

    nu: Wiring


@dataclass(frozen=True, repr=False)
class Complete(Assumption):
    """Kernels that agree after `p` agree `p`-almost surely: the family is boundedly complete."""

    p: Wiring


def sides_of(assumptions: Iterable[Assumption]) -> list[Wiring]:
    """The wirings that some assumptions are about."""
    return [side for item in assumptions for side in item.wirings]


def side_conditions(assumptions: Iterable[Assumption]) -> tuple[Assumption, ...]:
    """Those of positivity and regularity: all but hypotheses and the existence of conditionals."""
    return tuple(item for item in assumptions if not isinstance(item, Hypothesis | Conditionals))


KINDS: dict[str, type[Assumption]] = {
    kind.__name__: kind
    for kind in (Hypothesis, Dominated, Conditionals, Continuous, FullSupport, Complete)
}
