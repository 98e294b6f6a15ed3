"""Boxes that are only a marginal or a conditional of one generator, such as P(Y | X)."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from markovcat.wiring.core import Box, Kind, Types, Wiring


class Plain(NamedTuple):
    """The generator `box` on the `inputs` of a definition, whose outputs are at these `ports`."""

    box: Box
    inputs: Sequence[int]
    ports: Sequence[int]


class Deferred(Box):
    """A plain box whose definition is built on first use, since a formula prints without it."""

    law: Box | None = None  # a copy that is made with changes is an ordinary box
    is_bare = False  # whether the law is plain observation, as that of most terms is
    name, alias, deterministic, latent, observed = "", "", False, False, True

    @staticmethod
    def of(law: Box, cod: Types, given: Types, kind: Kind) -> Box:
        """`Box.defined` of the outputs `cod + given` of a law."""
        state = vars(box := object.__new__(Deferred))
        state["law"], state["is_bare"] = law, law.name == "P" and not law.dom
        state["dom"], state["cod"] = given + law.dom, cod
        state["given"], state["kind"] = len(given), kind
        return box

    @cached_property
    def plain(self) -> Plain | None:
        law, shown = self.law, self.cod + self.dom[: self.given]
        if law is None:
            return None
        return Plain(law, range(len(law.dom)), [*map(law.places.__getitem__, shown)])

    @cached_property
    def source(self) -> Wiring | None:
        return self.plain and self.plain.box.wiring.keep(self.plain.ports)

    @cached_property
    def identity(self) -> Hashable:
        return Box("", (), (), kind=self.kind, source=self.source, given=self.given).identity

    @property
    def output_labels(self) -> Types:
        return self.cod if self.law else super().output_labels
