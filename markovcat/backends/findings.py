"""The answer to a question about an interpretation, which may be that it cannot be told."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["holds", "fails", "undecidable"]


@dataclass(frozen=True, repr=False)
class Finding:
    """Truthy only if the property holds. `where` lists the entries of a table at which it fails."""

    status: Status
    reason: str
    where: tuple[Mapping[str, Any], ...] = field(default=(), hash=False)

    def __bool__(self) -> bool:
        return self.status == "holds"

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
