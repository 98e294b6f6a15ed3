"""Theorems written out as the plain data that the checker replays, and read back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import MarkovError
from markovcat.notation.assumptions import WitnessBox
from markovcat.proofs.tactics.rules import Links, history
from markovcat.questions.laws import Law, LawBox, PointBox
from markovcat.questions.parser import parse_term
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.serialisation import Encoder


class Argument(NamedTuple):
    """A theorem with the `links` and reasons of its readable derivation, and their lemmas."""

    theorem: Theorem
    links: Links
    title: str = ""
    lemmas: Sequence[Argument] = ()


def aliased(theorems: Sequence[Theorem]) -> list[Box]:
    """The boxes that have an alias in these theorems. Of several, a box keeps the last."""
    found: dict[Box, Box] = {}
    pending, seen = [side for part in theorems for side in (part.lhs, part.rhs)], set[int]()
    while pending:
        for box, _, _ in pending.pop().nodes:
            if box.source is not None and id(box) not in seen:
                seen.add(id(box))
                pending.append(box.source)
                if box.alias:
                    found.setdefault(box, box)
    return list(found)


def _step(theorem: Theorem, numbers: dict[Theorem, int], table: Encoder) -> dict[str, Any]:
    step = {"rule": theorem.rule, "premises": [numbers[premise] for premise in theorem.premises]}
    for key, value in theorem.arguments.items():
        if isinstance(value, Wiring):
            value = table.wiring(value)
        elif key == "boxes":
            value = [[table.box(box), table.wiring(image)] for box, image in value.items()]
        elif key == "types":
            value = {old: list(new) for old, new in value.items()}
        step[key] = value
    return step


def certificate(proof: Argument) -> dict[str, Any]:
    """The certificate of a proof. Only readers need its derivation and its lemmas."""

    def readable(part: Argument) -> dict[str, Any]:
        steps = [{"step": numbers[link], "reason": reason} for link, reason in part.links]
        return {"title": part.title, "derivation": steps}

    theorem, table = proof.theorem, Encoder()
    lemmas = [p for p in proof.lemmas if p.theorem.assumptions.keys() <= theorem.assumptions.keys()]
    order = history(theorem, *(link for part in (proof, *lemmas) for link, _ in part.links))
    for box in aliased(order):  # first, since each box is written once
        table.box(box)
    numbers = {step: number for number, step in enumerate(order)}
    if order[-1] is not theorem:
        order.append(theorem)  # the checker takes the last step as the statement
    data = {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        **readable(proof),
        "statement": {"lhs": table.wiring(theorem.lhs), "rhs": table.wiring(theorem.rhs)},
        "assumptions": [
            {"kind": type(item).__name__, "diagrams": list(map(table.wiring, item.wirings))}
            for item in theorem.assumptions
        ],
        "steps": [_step(step, numbers, table) for step in order],
    }
    if lemmas:
        data["lemmas"] = list(map(readable, lemmas))
    return data | {"definitions": table.entries, "math": list(table.math)}


def _restored(box: Box) -> Box:
    """A stored generator as its maker made it. Nothing else reads what a name says."""
    name, dom, cod, made = box.name, box.dom, box.cod, box
    if box.kind == "law" and name != "P":
        with suppress(MarkovError):
            header = Law.of(parse_term(name))
            made = LawBox(name, dom, cod, kind="law", given=box.given, header=header)
    elif re.fullmatch(r"Q[0-9a-f]{6}", name):
        made = WitnessBox(name, dom, cod)
    elif cod and name.startswith(f"[{cod[0]}="):
        made = PointBox(name, dom, cod, deterministic=True)
    return made


def replayed(data: object) -> list[Theorem]:
    """The theorems of a certificate, which the checker has passed."""
    return checker.replay(data, _restored)
