"""The assumptions of a proof, each tested in an interpretation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from markovcat.backends import regularity
from markovcat.backends.findings import HOLDS, Finding, Status
from markovcat.backends.protocol import Backend, as_backend
from markovcat.notation.assumptions import explained
from markovcat.notation.formulas import box_name
from markovcat.syntax import sole_box
from markovcat.verdict import Verdict
from markovcat.wiring.assumptions import (
    Assumption,
    Complete,
    Conditionals,
    Continuous,
    Dominated,
    FullSupport,
    Hypothesis,
)
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.substitution import Substitution


@dataclass(frozen=True, repr=False, kw_only=True)
class Discharged(Finding):
    """What was found of one assumption."""

    assumption: Assumption

    def __str__(self) -> str:
        return f"{self.status}: {explained([self.assumption])[0]}\n    {self.reason}"


class Report(Verdict, tuple[Discharged, ...]):
    """A finding for each assumption. Truthy only if all of them hold."""

    @property
    def failing(self) -> list[Discharged]:
        """The assumptions that are false in the backend."""
        return [item for item in self if item.status == "fails"]

    @property
    def undecidable(self) -> list[Discharged]:
        """The assumptions that the backend cannot judge."""
        return [item for item in self if item.status == "undecidable"]

    @property
    def status(self) -> Status:
        """The worst status of any assumption."""
        return "fails" if self.failing else "undecidable" if self.undecidable else "holds"

    @property
    def holds(self) -> bool | None:
        """True if all hold, False if any fails, and else None."""
        return HOLDS[self.status]

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "There is nothing to assume."


_TESTS: dict[type[Assumption], Callable[..., Finding]] = {
    Hypothesis: regularity.equal,
    Dominated: regularity.dominated,
    Conditionals: lambda backend: backend.conditionals_exist(),
    Continuous: regularity.continuous,
    FullSupport: regularity.positive,
    Complete: regularity.complete,
}


def _defining(assumption: Assumption, backend: Backend[Any]) -> tuple[Box, Wiring] | None:
    """The law without a value that a hypothesis equates with a diagram, and that diagram."""
    if isinstance(assumption, Hypothesis):
        for name, meaning in (assumption.wirings, assumption.wirings[::-1]):
            box = sole_box(name)
            if box is None or box.kind != "law" or box in backend.kernels:
                continue
            if all(other.kind != "law" for other in definitions(meaning)):
                return box, meaning
    return None


def discharge(
    assumptions: Iterable[Assumption], backend: Backend[Any], laws: Substitution | None = None
) -> Report:
    """Report each assumption as holding, failing or undecidable in `backend`.

    An observed law that has no value there is what `laws`, or else a hypothesis, says it is.
    """
    backend = as_backend(backend)
    assumptions, meanings, findings = list(assumptions), dict[Box, Wiring](), {}
    for assumption in assumptions:
        if not laws and (found := _defining(assumption, backend)) and found[0] not in meanings:
            meanings[found[0]] = found[1]
            findings[assumption] = Finding("holds", f"it defines {box_name(found[0])}")
    substitute, report = laws or Substitution(meanings), []
    for assumption in assumptions:
        if assumption in findings:
            finding = findings[assumption]
        elif type(assumption) in _TESTS:
            wirings = list(map(substitute, assumption.wirings))
            finding = _TESTS[type(assumption)](*wirings, backend)
        else:
            finding = Finding("undecidable", "it is no statement about kernels")
        report.append(Discharged(**vars(finding), assumption=assumption))
    return Report(report)
