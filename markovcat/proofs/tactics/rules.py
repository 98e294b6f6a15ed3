"""Derived rules: short, common runs of the checker's own."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.wiring.assumptions import sides_of
from markovcat.wiring.calculus import after, identity, named
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, writers_of

D = TypeVar("D", bound=Any)  # with `premises` of its own kind
ReasonedStep = tuple[Theorem, str]
Links = list[ReasonedStep]  # the steps of a proof


def hole(theorem: Theorem) -> Box:
    """The box that stands for either side of `theorem` in a context."""
    return Box("", theorem.lhs.dom, theorem.lhs.cod, kind="hole")


def chain(*theorems: Theorem) -> Theorem:
    """Transitivity along a chain, skipping the links that change nothing."""
    moving = [theorem for theorem in theorems if theorem.lhs != theorem.rhs]
    return reduce(checker.transitivity, moving or theorems[:1])


def along(links: Links) -> Theorem:
    """The one theorem that some steps prove."""
    return chain(*(theorem for theorem, _ in links))


def moving(links: Links) -> Links:
    """The steps that change the diagram."""
    return [link for link in links if link[0].lhs != link[0].rhs]


def trimmed(links: Links) -> Links:
    """The moving steps or else the first one, since a proof needs at least one."""
    return moving(links) or links[:1]


def stated_in(*theorems: Theorem) -> list[Wiring]:
    """The sides of some theorems and of their assumptions."""
    return [side for t in theorems for side in (t.lhs, t.rhs, *sides_of(t.assumptions))]


def flip(theorem: Theorem) -> Theorem:
    """Symmetry, without stacking one on another."""
    return theorem.premises[0] if theorem.rule == "EQ-SYM" else checker.symmetry(theorem)


def within(
    theorem: Theorem,
    reads: Sequence[Key],
    writes: Sequence[Key],
    inputs: Mapping[Key, str],
    parts: Iterable[Part] | Mapping[Key, Part],
    outputs: Sequence[Key],
    labels: Mapping[Key, str] | None = None,
) -> Theorem:
    """PLUG into the diagram that `assemble` makes, with the theorem from `reads` to `writes`."""
    writers = dict(parts) if isinstance(parts, Mapping) else writers_of(parts)
    writers.update(dict.fromkeys(writes, Part(hole(theorem), tuple(reads), tuple(writes))))
    return checker.plug(theorem, assemble(inputs, writers, outputs, labels))


def kernel_from(
    wiring: Wiring,
    given: Sequence[int],
    parts: Iterable[Part] | Mapping[Key, Part],
    outputs: Sequence[Key],
) -> Wiring:
    """The kernel that `parts` make from some wires of `wiring`, which may repeat."""
    keys: list[Key] = [w if given.index(w) == i else ("again", i) for i, w in enumerate(given)]
    inputs = {key: wiring.types[wire] for key, wire in zip(keys, given)}
    labels = dict[Key, str](enumerate(wiring.labels))
    labels.update((key, wiring.labels[wire]) for key, wire in zip(keys, given))
    return assemble(inputs, parts, outputs, labels)


def keep(theorem: Theorem, positions: Iterable[int]) -> Theorem:
    """Copy, discard and reorder the outputs of both sides."""
    kept = list(positions)
    if kept == list(range(len(theorem.lhs.cod))):
        return theorem
    return checker.plug(theorem, _labelled_hole(theorem).keep(kept))


def under(later: Wiring, theorem: Theorem) -> Theorem:
    """From `p = q`, `later ⊗ p = later ⊗ q`, where `later` reads the first outputs."""
    return checker.plug(theorem, after(later, _labelled_hole(theorem)))


def is_dominated_outright(q: Wiring, p: Wiring) -> bool:
    """Whether TRANSFER moves from `p` to `q` without assuming `q ≪ p`."""
    discard = identity(p.cod).keep(())
    return not checker.transfer(checker.reflexivity(p), discard, discard, p, q).assumptions


def _labelled_hole(theorem: Theorem) -> Wiring:
    side = theorem.lhs
    return named(hole(theorem).wiring, side.input_labels, side.output_labels)


def history(*conclusions: D, known: Container[D] = ()) -> list[D]:
    """All that some theorems or independences rest on, each once and after its premises.

    One that is `known` comes without its own.
    """
    found: dict[D, None] = {}
    pending = [(conclusion, False) for conclusion in reversed(conclusions)]
    while pending:
        conclusion, ready = pending.pop()
        if ready or conclusion in known:
            found.setdefault(conclusion)
        elif conclusion not in found:
            pending.append((conclusion, True))
            pending += [(premise, False) for premise in reversed(conclusion.premises)]
    return list(found)
