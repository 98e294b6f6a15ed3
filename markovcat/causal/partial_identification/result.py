"""What `model.bounds` and `effect.bounds` give."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import inf, nan
from typing import TYPE_CHECKING, Any, Generic

from markovcat import drawing
from markovcat.bounds_checker.certificate import Evidence, check
from markovcat.bounds_checker.program import End
from markovcat.bounds_checker.responses import Witness
from markovcat.causal.network import N
from markovcat.causal.partial_identification.writing import Refutation, certificate
from markovcat.errors import MarkovError
from markovcat.estimation.difference import finite, interval_text
from markovcat.files import PathLike, read_certificate, write_bytes
from markovcat.names import as_tuple, listing, printable, state_key
from markovcat.result import Result

if TYPE_CHECKING:
    from markovcat.drawing import Figure

_SOME_MODEL = "some model gives the tables and the question a value, which the file does not show"


def _range(ends: Sequence[End]) -> str:
    return f"[{float(ends[0]):.6g}, {float(ends[1]):.6g}]"


@dataclass(frozen=True, repr=False)
class Bounds(Result, Generic[N]):
    """Every model of the graph that gives the data has the question between `lower` and `upper`.

    Both are exact fractions, or None if there is no such model: `refutation` then says why, and
    `nearest` has the bounds of the closest tables that have one. `attained` is the range that
    models were found for, and `sharp` says that no narrower bounds hold. `interval` covers all
    of the bounds that the population would give, with chance at least `level`.
    """

    question: str
    lower: End | None = None
    upper: End | None = None
    sharp: bool = False
    attained: tuple[Fraction, Fraction] | None = None
    refutation: Refutation | None = None
    nearest: tuple[End, End] | None = None
    interval: tuple[float, float] | None = None
    level: float = 0.95
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    evidence: Evidence | None = field(default=None, compare=False)
    modelled: Callable[[Witness], N] | None = field(default=None, compare=False)

    inputs = outputs = ()

    @staticmethod
    def of(evidence: Evidence) -> Bounds[N]:
        """What a certificate shows."""
        structure, question = evidence.program.structure, str(evidence.question)
        order = {name: " < ".join(states) for name, states in structure.states.items()}
        assumptions = tuple(
            f"in no unit does {child} fall ({order[child]}) as {parent} rises ({order[parent]})"
            for parent, child in structure.monotone
        )
        found = Bounds[N](question, assumptions=assumptions, evidence=evidence)
        if evidence.sides is None:
            return replace(found, refutation=Refutation.of(evidence.program, evidence.refuting))
        low, high = evidence.sides
        inner = [side.attained for side in (low, high) if side.attained is not None]
        attained = (min(inner), max(inner)) if inner else None
        sharp = low.is_sharp and high.is_sharp
        return replace(found, lower=low.bound, upper=high.bound, sharp=sharp, attained=attained)

    @property
    def determined(self) -> bool:
        """Whether the bounds meet in a point."""
        return self.width == 0

    @property
    def width(self) -> End:
        """The distance between the bounds, which is infinite if there are none."""
        return inf if self.lower is None or self.upper is None else self.upper - self.lower

    def __float__(self) -> float:
        if self.lower is None or not self.determined:
            raise MarkovError(f"{self._headline()} That is not one number. Use .lower and .upper.")
        return float(self.lower)

    def witnesses(self) -> tuple[N, N]:
        """Two models with exact tables that give the data, and the two ends of `attained`."""
        sides = self.evidence.sides if self.evidence else None
        found = [side.witness for side in sides or () if side.witness]
        if not (found and self.attained and self.modelled):
            raise MarkovError(
                f"No model was found for {self.question}. Models are sought where the data fit the "
                f"graph, no variable is left out, and each district has one common cause."
            )
        return self.modelled(found[0]), self.modelled(found[-1])

    def certificate(self) -> dict[str, Any]:
        """The evidence as plain data, which has passed the checker."""
        if self.evidence is None:
            raise MarkovError(
                f"The value of {self.question} comes from a formula, whose certificate is its "
                f"proof. Save the proof that identify gives."
            )
        check(data := certificate(self.evidence))
        return data

    def save(self, path: PathLike) -> None:
        """Write the certificate of the bounds or of the refutation, for `markovcat check`."""
        write_bytes(path, json.dumps(self.certificate(), separators=(",", ":")).encode() + b"\n")

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        def plain(ends: Sequence[End | None] | None) -> list[float | None] | None:
            return finite(nan if end is None else float(end) for end in ends) if ends else None

        ends, broken = (self.lower, self.upper), self.refutation
        return {
            "question": self.question,
            **dict(zip(("lower", "upper"), plain(ends) or ())),
            "exact": None if self.lower is None else list(map(str, ends)),
            "sharp": self.sharp,
            "attained": plain(self.attained),
            "refutation": broken and vars(broken) | {"excess": float(broken.excess)},
            "nearest": plain(self.nearest),
            "interval": plain(self.interval),
            "level": self.level,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def _headline(self) -> str:
        interval = f"; {interval_text(finite(self.interval), self.level)}" if self.interval else ""
        if self.lower is None or self.upper is None:
            found = "has no bounds"
            found += f"; the nearest tables give {_range(self.nearest)}" if self.nearest else ""
        elif self.determined:
            found = f"= {float(self.lower):.6g}"
        else:
            inner = self.attained and f"models attain {_range(self.attained)}"
            remark = "sharp" if self.sharp else inner or "perhaps not sharp"
            found = f"lies in {_range((self.lower, self.upper))} ({remark})"
        return printable(f"{self.question} {found}{interval}.")

    def _remarks(self) -> list[str]:
        assumed = [printable(f"Assuming that {each}.") for each in self.assumptions]
        return [*assumed, *([str(self.refutation)] if self.refutation else []), *self.notes]

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *self._remarks()])

    def plot(self, path: PathLike | None = None) -> Figure:
        """The bounds as a bar, solid where models attain it, with the interval as a whisker."""
        return _figure(self.question, [self], [""]).saved_to(path)


def certified(evidence: Evidence) -> Bounds:
    """What a checked certificate shows. Tables that no model gives would support any bounds."""
    found = Bounds.of(evidence)
    unshown = () if found.attained or found.refutation else (_SOME_MODEL,)
    return replace(found, assumptions=found.assumptions + unshown)


def load_bounds(path: PathLike) -> Bounds:
    """Read a certificate of bounds, and check it without a solver."""
    return certified(check(read_certificate(path)))


def _figure(title: str, rows: Sequence[Bounds], labels: Sequence[str]) -> Figure:
    def floats(ends: Sequence[End | None] | None) -> tuple[float, ...]:
        return tuple(float(end) for end in ends or () if end is not None)

    outer = [floats((row.lower, row.upper)) or floats(row.nearest) for row in rows]
    inner = [ends if row.sharp else floats(row.attained) for row, ends in zip(rows, outer)]
    whiskers = [floats(row.interval) for row in rows]
    refuted = any(row.refutation for row in rows)
    names = (
        "bounds of the nearest tables" if refuted else "bounds",
        "sharp bounds" if all(row.sharp for row in rows) else "attained",
        f"{100 * rows[0].level:g}% interval",
    )
    return drawing.range_figure(title, labels, dict(zip(names, (outer, inner, whiskers))))


@dataclass(frozen=True, repr=False)
class BoundsTable(Result, Generic[N]):
    """The bounds on each entry of a kernel, taken by itself. Index it by states, or by names."""

    question: str
    axes: tuple[str, ...]
    entries: Mapping[tuple[str, ...], Bounds[N]]

    inputs = outputs = ()

    def __getitem__(self, key: Any) -> Bounds[N]:
        given = [key.get(name) for name in self.axes] if isinstance(key, Mapping) else as_tuple(key)
        for states, entry in self.entries.items():
            if [*map(state_key, states)] == [*map(state_key, given)]:
                return entry
        raise MarkovError(
            f"There is no entry {key!r}. Give a state of each of {listing(self.axes)}."
        )

    def __iter__(self) -> Iterator[Bounds[N]]:
        return iter(self.entries.values())

    @property
    def determined(self) -> bool:
        return all(entry.determined for entry in self)

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        rows = [{"values": dict(zip(self.axes, s)), **e.as_data()} for s, e in self.entries.items()]
        return {"bounds": rows}

    def __repr__(self) -> str:
        remarks = dict.fromkeys(remark for entry in self for remark in entry._remarks())
        return "\n".join([*(entry._headline() for entry in self), *remarks])

    def plot(self, path: PathLike | None = None) -> Figure:
        """A bar for each entry."""
        labels = [entry.question for entry in self]
        return _figure(f"Bounds on {self.question}", list(self), labels).saved_to(path)
