"""The one description of a law at hand."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

from markovcat.errors import MarkovError
from markovcat.questions.terms import Term, Variable, names_of, values_of
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, writers_of

Selection: TypeAlias = tuple[tuple[str, str], ...]


def own_name(variable: str, population: str | None) -> str:
    """The name of a population's own mechanism."""
    return f"{variable}[{population}]"


class PointBox(Box):
    """The constant that gives a variable one state. It is named like `[S=1]`."""


def points(selected: Selection) -> list[Part]:
    """For each variable of selection, the constant box that gives its state."""
    return [
        Part(PointBox(f"[{name}={state}]", (), (name,), deterministic=True), (), (name,))
        for name, state in selected
    ]


@dataclass(frozen=True)
class Law:
    """`P[population](measured | do(intervened), given, selected)`.

    `selected` pairs each variable of selection with the one state at which units are seen.
    `proxies` are those of the measured variables that have gaps, and `indicators` has for each the
    variable that is 1 where it is seen. The mechanisms in `differs` are the population's own.
    """

    measured: tuple[str, ...]
    intervened: tuple[str, ...] = ()
    given: tuple[str, ...] = ()
    selected: Selection = ()
    proxies: tuple[str, ...] = ()
    population: str | None = None  # None is the target population
    differs: tuple[str, ...] = ()
    indicators: tuple[str, ...] = ()

    @staticmethod
    def of(term: Term) -> Law:
        """The law that a term such as `P[trial](Y, Z | do(X), S=1)` describes."""
        if term.mean or term.is_counterfactual:
            raise MarkovError(f"{term} is no law that data can show. Write one like P(Y | do(X)).")
        if values_of(term.outcome + term.do) or any(v.proxy for v in term.do + term.given):
            raise MarkovError(
                f"In the law {term}, only a condition may have a value, which selects units, and "
                f"only a measured variable a star."
            )
        return Law(
            names_of(term.outcome),
            names_of(term.do),
            names_of(variable for variable in term.given if variable.value is None),
            tuple(values_of(term.given).items()),
            names_of(variable for variable in term.outcome if variable.proxy),
            term.population,
        )

    @property
    def is_plain(self) -> bool:
        """Whether it covers all units of the target, without gaps."""
        return self.population is None and not self.selected and not self.proxies

    def box(self, inputs: tuple[str, ...]) -> Box:
        """What stands for it in a formula. It reads what is set, what is given, and `inputs`.

        Its name, such as `P[trial](_ | S=1)`, tells it from other laws with the same ports.
        """
        reads, count = self.intervened + self.given + inputs, len(self.intervened)
        if not (self.given or self.selected or self.population is not None):
            return Box("P", reads, self.measured, kind="law", given=count)
        header = Law(("_",), (), self.given, self.selected, population=self.population)
        return LawBox(str(header), reads, self.measured, kind="law", given=count, header=header)

    def mechanisms(self, target: Mapping[Key, Part]) -> Mapping[Key, Part]:
        """Those of the target, with a box of the population's own wherever it may differ."""
        own: dict[Key, Part] = {}
        for name in filter(target.__contains__, self.differs):
            part, label = target[name], own_name(name, self.population)
            own[name] = part._replace(kernel=Box(label, part.kernel.dom, (name,), kind="mechanism"))
        return {**target, **own} if own else target

    def kernel(self, target: Mapping[Key, Part], inputs: tuple[str, ...]) -> Wiring:
        """What the mechanisms make of it. With conditions, that is a conditional of theirs."""
        writers = self.mechanisms(target)
        if conditions := (*self.given, *dict(self.selected)):
            acts: dict[Key, str] = {name: name for name in inputs if name not in conditions}
            box = Box.defined(assemble(acts, writers, self.measured + conditions), len(conditions))
            writers = writers_of([Part(box, box.dom, box.cod), *points(self.selected)])
        return assemble({name: name for name in inputs}, writers, self.measured)

    def seeing(self, names: Collection[str]) -> Law:
        """The law without gaps of the units in which the proxies among `names` are seen."""
        indicator = dict(zip(self.proxies, self.indicators))
        at_one = {indicator[name] for name in indicator if name in names}
        unseen = {name for name in indicator if indicator[name] not in at_one}
        return replace(
            self,
            measured=tuple(name for name in self.measured if name not in at_one | unseen),
            selected=tuple(sorted([*self.selected, *((name, "1") for name in at_one)])),
            proxies=(),
            indicators=(),
        )

    def __str__(self) -> str:
        measured = tuple(Variable(name, proxy=name in self.proxies) for name in self.measured)
        given = (*map(Variable, self.given), *(Variable(*pair) for pair in self.selected))
        do = tuple(map(Variable, self.intervened))
        return str(Term(measured, do, given, population=self.population))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class LawBox(Box):
    """The box of a law with a population or conditions. `header` has what the ports do not tell."""

    header: Law

    def __init__(self, *ports: Any, header: Law, **options: Any) -> None:
        super().__init__(*ports, **options)
        object.__setattr__(self, "header", header)

    @cached_property
    def law(self) -> Law | None:
        """None if the box has since been renamed, or its conditions have other types."""
        law = replace(self.header, measured=self.cod, intervened=self.dom[: self.given])
        return law if law.box(self.dom[self.given + len(law.given) :]) == self else None


def law_of(box: Box) -> Law | None:
    """The law that a box stands for, if that has a population or conditions."""
    return box.law if isinstance(box, LawBox) else None
