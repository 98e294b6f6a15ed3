"""Diagrams as they were written: composites of boxes, copies and swaps, made in constant time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from markovcat.errors import MarkovError
from markovcat.wiring.core import Box, Builder, Types, Wiring, type_text


class Copy(NamedTuple):
    """One wire made into `legs`. No copy at all is a discard."""

    space: str
    legs: int

    @property
    def dom(self) -> Types:
        return (self.space,)

    @property
    def cod(self) -> Types:
        return (self.space,) * self.legs


class Swap(NamedTuple):
    """Two wires crossed."""

    left: str
    right: str

    @property
    def dom(self) -> Types:
        return (self.left, self.right)

    @property
    def cod(self) -> Types:
        return (self.right, self.left)


class PlainWires(NamedTuple):
    """Plain wires, which take `labels` if there are any."""

    dom: Types
    labels: Types | None = None

    @property
    def cod(self) -> Types:
        return self.dom


Atom: TypeAlias = Box | Wiring | Copy | Swap | PlainWires


class Composite:
    """Terms in sequence or side by side: each part has the offset of its first wire."""

    __slots__ = ("_cod", "_dom", "arity", "coarity", "parts", "shape")

    def __init__(
        self,
        shape: Literal["then", "tensor", "layers"],
        parts: Sequence[tuple[DiagramTerm, int]],
        arity: int,
        coarity: int,
    ) -> None:
        self.shape, self.parts, self.arity, self.coarity = shape, parts, arity, coarity
        self._dom: Types | None = None
        self._cod: Types | None = None

    @property
    def dom(self) -> Types:
        if self._dom is None:
            self._dom = self._boundary("dom", 0)
        return self._dom

    @property
    def cod(self) -> Types:
        if self._cod is None:
            self._cod = self._boundary("cod", -1)
        return self._cod

    def _boundary(self, side: str, end: int) -> Types:
        # Found on demand: kept at every level, the types of a wide tensor take quadratic space.
        types: list[str] = []
        pending: list[DiagramTerm] = [self]
        while pending:
            term = pending.pop()
            if not isinstance(term, Composite) or getattr(term, "_" + side) is not None:
                types += getattr(term, side)
            elif term.shape == "then":
                pending.append(term.parts[end][0])
            else:
                pending += [part for part, _ in reversed(term.parts)]
        return tuple(types)

    def __reduce__(self) -> tuple[object, ...]:
        # Flat, because pickle and deepcopy recurse.
        return layers, (self.dom, self.cod, list(flatten(self)))


DiagramTerm: TypeAlias = Atom | Composite


def _arities(term: DiagramTerm) -> tuple[int, int]:
    if isinstance(term, Composite):
        return term.arity, term.coarity
    return len(term.dom), len(term.cod)


def then(first: DiagramTerm, second: DiagramTerm) -> Composite:
    """`first >> second`."""
    if first.cod != second.dom:
        raise MarkovError(
            f"Type mismatch: the left side of >> gives {type_text(first.cod)} but the right side "
            f"reads {type_text(second.dom)}. Copy, discard or swap wires until the two agree."
        )
    return Composite("then", ((first, 0), (second, 0)), _arities(first)[0], _arities(second)[1])


def tensor(left: DiagramTerm, right: DiagramTerm) -> Composite:
    """`left @ right`."""
    (left_in, left_out), (right_in, right_out) = _arities(left), _arities(right)
    parts = ((left, 0), (right, left_out))
    return Composite("tensor", parts, left_in + right_in, left_out + right_out)


def layers(dom: Types, cod: Types, steps: Iterable[tuple[DiagramTerm, int]]) -> Composite:
    """Terms applied in turn, each at an offset into the wires that are open at its turn."""
    term = Composite("layers", tuple(steps), len(dom), len(cod))
    term._dom, term._cod = dom, cod
    return term


def flatten(term: DiagramTerm) -> Iterator[tuple[Atom, int]]:
    """The leaves in the order in which they run, each with its offset into the open wires."""
    pending = [(term, 0)]
    while pending:
        term, offset = pending.pop()
        if isinstance(term, Composite):
            for part, shift in reversed(term.parts):
                pending.append((part, offset + shift))
        else:
            yield term, offset


def normal_form(term: DiagramTerm) -> Wiring:
    """The wiring of a term. Labels follow their wires through copies and swaps."""
    if isinstance(term, Box | Wiring):
        return term.wiring
    builder = Builder(term.dom)
    ports: list[tuple[int, str | None]] = [(wire, None) for wire in builder.inputs]
    settled: set[int] = set()

    def label(wires: Iterable[int], labels: Types, types: Types) -> None:
        for wire, text, space in zip(wires, labels, types):
            if text != space and wire not in settled:
                settled.add(wire)
                builder.labels[wire] = text

    for leaf, offset in flatten(term):
        if isinstance(leaf, PlainWires) and leaf.labels is None:
            continue
        span = slice(offset, offset + len(leaf.dom))
        taken = ports[span]
        if isinstance(leaf, Copy):
            ports[span] = taken * leaf.legs
        elif isinstance(leaf, Swap):
            ports[span] = taken[::-1]
        elif isinstance(leaf, PlainWires):
            wires, texts = [wire for wire, _ in taken], leaf.labels or ()
            label(wires, texts, leaf.dom)
            settled.update(wire for wire in wires if wire < len(builder.dom))
            ports[span] = zip(wires, texts)
        else:
            wires = [wire for wire, _ in taken]
            if leaf.input_labels != leaf.dom:
                label(wires, leaf.input_labels, leaf.dom)
            made = (
                builder.add(leaf, wires) if isinstance(leaf, Box) else builder.inline(leaf, wires)
            )
            ports[span] = zip(made, leaf.output_labels)
    labels = [builder.labels[wire] if text is None else text for wire, text in ports]
    return builder.finish([wire for wire, _ in ports], labels)


def spell_out(wiring: Wiring) -> Iterator[tuple[Box | Copy | Swap, int]]:
    """Boxes, copies and swaps, with their offsets, whose normal form is `wiring`."""
    uses = [0] * len(wiring.types)
    for wire in (*wiring.outputs, *(wire for node in wiring.nodes for wire in node.inputs)):
        uses[wire] += 1
    row: list[int] = []

    def enter(wires: Iterable[int]) -> Iterator[tuple[Copy, int]]:
        for wire in wires:
            if uses[wire]:
                row.append(wire)
            else:
                yield Copy(wiring.types[wire], 0), len(row)

    def move_right(wires: Iterable[int]) -> Iterator[tuple[Copy | Swap, int]]:
        for wire in wires:
            at = row.index(wire)
            uses[wire] -= 1
            if uses[wire]:
                yield Copy(wiring.types[wire], 2), at
                at += 1
                row.insert(at, wire)
            for position in range(at, len(row) - 1):
                yield Swap(wiring.types[wire], wiring.types[row[position + 1]]), position
            row.append(row.pop(at))

    yield from enter(range(len(wiring.dom)))
    for node in wiring.nodes:
        yield from move_right(node.inputs)
        del row[len(row) - len(node.inputs) :]
        yield node.box, len(row)
        yield from enter(node.outputs)
    if tuple(row) != wiring.outputs:
        yield from move_right(wiring.outputs)
