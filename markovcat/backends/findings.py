"""The answer to a question about an interpretation, which may be that it cannot be told."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from markovcat.verdict import Verdict
from markovcat.wiring.core import Wiring

Status = Literal["holds", "fails", "undecidable"]
HOLDS: dict[Status, bool | None] = {"holds": True, "fails": False, "undecidable": None}


@dataclass(frozen=True, repr=False)
class Finding(Verdict):
    """Truthy only if the property holds. `where` lists the entries of a table at which it fails."""

    status: Status
    reason: str
    where: tuple[Mapping[str, Any], ...] = field(default=(), hash=False)

    @property
    def holds(self) -> bool | None:
        """True, False, or None if it is undecidable."""
        return HOLDS[self.status]

    def __and__(self, other: Finding) -> Finding:
        """Both properties: the one that fails if there is one, and else the one in doubt."""
        for status in ("fails", "undecidable"):
            for finding in (self, other):
                if finding.status == status:
                    return finding
        return Finding("holds", "; ".join(dict.fromkeys([self.reason, other.reason])))

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}"

    def __repr__(self) -> str:
        return f"<{self}>"


def decided(holds: object, why: str, why_not: str) -> Finding:
    """The finding for a property that could be tested."""
    return Finding("holds", why) if holds else Finding("fails", why_not)


class Dependence(NamedTuple):
    """What a backend finds of `X ⊥ Y | Z`: a `violation`, or None and a way to the kernel Q."""

    violation: object
    witness: Callable[[], Any]


@runtime_checkable
class Approximate(Protocol):
    """A result that says itself which others equal it up to rounding."""

    def isclose(self, other: Any) -> bool: ...


def agree(first: Any, second: Any) -> bool:
    """Whether two results are equal, up to rounding if they are arrays or have an `isclose`."""
    if isinstance(first, Approximate):
        return bool(first.isclose(second))
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and np.allclose(first, second)
    return bool(first == second)


def all_made(wiring: Wiring, wires: Sequence[int]) -> bool:
    """Whether some wires are distinct, and none is an input."""
    return len(set(wires)) == len(wires) and all(wire >= len(wiring.dom) for wire in wires)
