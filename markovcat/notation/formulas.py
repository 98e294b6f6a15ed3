"""Wirings printed as sums of products, in text or LaTeX."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count, filterfalse
from typing import Any, TypeAlias, cast

from markovcat.names import primed, unprimed
from markovcat.notation import aliases
from markovcat.notation.box_names import (
    box_name,
    generator_of,
    head_of,
    is_one_term,
    is_sub_model,
    model_term,
    plain_source,
    term_of,
)
from markovcat.notation.deferred import Deferred, Plain
from markovcat.notation.symbols import LATEX, TEXT, Notation
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.netlist import Key, Part, assemble, parts_of

__all__ = ["LATEX", "TEXT", "Notation", "box_name"]  # these are used through this module too

MOST_PRIMES = 30
_ENDINGS = "′'\"}"  # primes, and what closes a printed name after them

Keys: TypeAlias = tuple[Key, ...]
PortNames: TypeAlias = tuple[list[str], list[str]]  # of the inputs and of the outputs


class _Marks:
    """What sets boxes apart, over all the sides of one statement."""

    def __init__(self, wirings: Sequence[Wiring]) -> None:
        self.wirings = wirings
        self.numbers: dict[Box, int] = {}  # of the definitions that have a clause
        self.ports: dict[Box, set[tuple[str, int]]] = {}  # the names that each generator's go by
        self.indexed: set[Box] = set()  # generators whose terms show the numbers of their ports
        self.explicit = False  # every definition has a clause, and every namesake a number

    @cached_property
    def _free_numbers(self) -> Iterator[int]:
        """Those that no generator has in a name like K_1."""
        names = {box.alias or box.name for box in definitions(*self.wirings)}
        return (n for n in count(1) if names.isdisjoint(f"{letter}_{n}" for letter in "KQν"))

    @cached_property
    def namesakes(self) -> dict[Box, int]:
        return aliases.numbers(definitions(*self.wirings))

    def number(self, box: Box) -> int:
        if box not in self.numbers:
            self.numbers[box] = next(self._free_numbers)
        return self.numbers[box]

    def index_ambiguous_ports(self) -> bool:
        """Find the generators of which two ports went by one name, and say if there are any."""
        for generator, pairs in self.ports.items():
            if _is_ambiguous(pairs):
                self.indexed.add(generator)
        return bool(self.indexed)


def _is_ambiguous(meanings: Iterable[tuple[str, Hashable]]) -> bool:
    """Whether two of these printed names differ at most in primes, and mean different things."""
    stems = {(name.rstrip(_ENDINGS), meaning) for name, meaning in meanings}
    return len(stems) > len(dict(stems))


class _Printer:
    """Prints wirings. A definition that has an alias, or is shared or nested, gets a clause.

    Its methods take names as they are printed, apart from those that are `taken`.
    """

    def __init__(
        self, wirings: Sequence[Wiring], notation: Notation, times: str, marks: _Marks
    ) -> None:
        self.notation, self.times, self.marks = notation, times, marks
        self.heads: dict[Box, str] = {}
        self._styles: dict[Hashable, tuple[str, set[tuple[str, int]] | None, bool]] = {}
        boxes = [node.box for wiring in wirings for node in wiring.nodes]
        self.named = nested = list[Box]()
        if marks.explicit:
            self.named = nested = [box for box in definitions(*wirings) if box.source]
        elif compound := [*filterfalse(is_one_term, boxes)]:
            uses = Counter(compound)
            nested = [b for b in definitions(*(box.wiring for box in uses)) if not is_one_term(b)]
            inner = {node.box for box in nested if box.source for node in box.source.nodes}
            self.named = [box for box in nested if box.alias or box in inner or uses[box] > 1]
        self.compound = set(nested)
        self.names_terms = marks.explicit or any(box.alias for box in nested)
        for box in self.named:
            if box.alias:
                self.heads[box] = box_name(box, notation, number=marks.namesakes.get(box))
                continue
            letter = notation.any_state if box.kind == "closing" else "Q" if box.observed else "K"
            self.heads[box] = notation.subscript(letter, str(marks.number(box)))
        # A deterministic box and a random one of the same name are different boxes.
        if functions := {box for box in boxes if box.deterministic and box.kind == "kernel"}:
            random = {box.name for box in boxes if not box.deterministic}
            for box in functions:
                if box.name in random:
                    head = head_of(box, notation)
                    self.heads[box] = notation.subscript(head, notation.words("det"))
        if marks.explicit:
            self._number_namesakes([box for box in definitions(*wirings) if not box.source])

    def _number_namesakes(self, generators: list[Box]) -> None:
        heads = {box: self.heads.get(box) or head_of(box, self.notation) for box in generators}
        counts = Counter(heads.values())
        for number, (box, head) in enumerate(heads.items(), 1):
            if counts[head] > 1 or "(" in head:
                self.heads[box] = self.notation.numbered(head, number)

    def _term(self, box: Box, plain: Plain | None, writes: dict[int, str], reads: list[str]) -> str:
        """One term, with the numbers of its ports where names do not tell them."""
        generator = generator_of(box, plain)
        shown, notation, outputs = generator or box, self.notation, writes.values()
        if (style := self._styles.get(shown.identity)) is None:
            head = self.heads.get(shown) or head_of(shown, notation)
            has_ports = generator and len(generator.cod) != 1
            seen = self.marks.ports.setdefault(shown, set()) if has_ports else None
            style = self._styles[shown.identity] = head, seen, shown in self.marks.indexed
        head, seen, is_indexed = style
        if seen is not None:
            ports = plain.ports if plain else range(len(box.cod))
            if len(box.cod) > 1:
                ports = (*map(ports.__getitem__, writes), *ports[len(box.cod) :])
            seen.update(zip((*outputs, *reads), ports))
            if is_indexed and [*ports[: len(writes)]] != [*range(len(shown.cod))]:
                sides = ports[: len(writes)], ports[len(writes) :]
                lists = [",".join(str(port + 1) for port in side) for side in sides if side]
                head = notation.at_ports(head, "|".join(lists))
        return term_of(box, plain, head, outputs, reads, notation)

    def clauses(self) -> list[str]:
        clauses = []
        for box in reversed(self.named):
            taken: set[str] = set()
            labels = box.input_labels + box.output_labels
            names = [self.notation.name(_claim(label, taken)) for label in labels]
            reads, writes = names[: len(box.dom)], dict(enumerate(names[len(box.dom) :]))
            left = self.factor(box, writes, reads, taken, alone=True)
            clauses.append(f"{left} = {self.definition(box, writes, reads, taken, alone=True)}")
        return clauses

    def factor(
        self, box: Box, writes: dict[int, str], reads: list[str], taken: set[str], alone: bool
    ) -> str:
        plain = plain_source(box)
        if (plain and not self.names_terms) or box not in self.compound:
            return self._term(box, plain, writes, reads)
        if box in self.heads:
            given, others = reads[: box.given], reads[box.given :]
            return self.notation.call(self.heads[box], writes.values(), given, others)
        return self.definition(box, writes, reads, taken, alone)

    def definition(
        self, box: Box, writes: dict[int, str], reads: list[str], taken: set[str], alone: bool
    ) -> str:
        source = box.source or box.wiring
        conditions = range(len(box.cod), len(source.cod))
        given, inputs = reads[: box.given], reads[box.given :]
        joint = source.keep([*writes, *conditions])
        if box.kind == "continuous" and (kernel := _before_its_states(joint, box.given)):
            body = self.body(kernel, given, [*writes.values()], set(taken))
            return f"{self.notation.continuous}({body})"
        body = self.body(joint, inputs, [*writes.values(), *given], set(taken))
        if given:
            below = self.body(source.keep(conditions), inputs, given, set(taken))
            head = self.notation.continuous if box.kind == "continuous" else ""
            return head + self.notation.ratio(body, below, alone and not head)
        return body if alone else f"({body})"

    def body(
        self, wiring: Wiring, inputs: Sequence[str], outputs: Sequence[str], taken: set[str]
    ) -> str:
        """The sum of products, given the names of the ports and those that are in use."""
        notation, names, pieces = self.notation, dict[Key, str](enumerate(inputs)), []
        for wire, name in zip(wiring.outputs, outputs):
            if names.setdefault(wire, name) != name:
                pieces.append(notation.call(notation.delta, [name], (), [names[wire]]))
            elif wire < len(inputs):
                pieces.append(notation.subscript(notation.delta, name))
        alone, labels = len(wiring.nodes) == 1 and not pieces, enumerate(wiring.labels)
        terms = _terms(parts_of(wiring), range(len(inputs)), labels, names, taken, notation)
        for summed, box, writes, reads in terms:
            pieces.append(summed + self.factor(box, writes, reads, taken, alone))
        return self.times.join(pieces) or "1"


def _before_its_states(joint: Wiring, given: int) -> Wiring | None:
    """The `f` of `f ⊗ ν`, if the last outputs are each drawn from an arbitrary state ν."""
    cut = len(joint.cod) - given
    inputs = dict[Key, str](zip(joint.outputs[cut:], joint.cod[cut:]))
    states = {
        n.start for n in joint.nodes if n.box == Box(n.box.name, (), n.box.cod[:1], kind="closing")
    }
    if joint.dom or len(inputs) < given or not states.issuperset(inputs):
        return None
    return assemble(inputs, parts_of(joint), joint.outputs[:cut], dict(enumerate(joint.labels)))


def _claim(label: str, taken: set[str]) -> str:
    name = label
    # Past so many primes it is numbered, or a long pipeline would print in cubic time.
    if label in taken and len(name := primed(label, taken)) > len(label) + MOST_PRIMES:
        name = primed(f"{label}_{len(taken)}", taken)
    taken.add(name)
    return name


def _reading_order(parts: Sequence[Part], inputs: Iterable[Key]) -> list[tuple[Box, Keys, Keys]]:
    """As in textbooks: what the inputs reach, in the order of running, and then the rest."""
    reached = set(inputs)
    closing, early, late = [], [], []
    for part in cast("Sequence[tuple[Box, Keys, Keys]]", parts):
        box, reads, writes = part
        if is_reached := not reached.isdisjoint(reads):
            reached.update(writes)
        if box.kind == "closing":
            closing.append(part)
        elif is_reached:
            early.append(part)
        else:
            late.append(part)
    return closing + early + late[::-1]


def _terms(
    parts: Sequence[Part],
    inputs: Iterable[Key],
    labels: Iterable[tuple[Key, str]],
    names: dict[Key, str],
    taken: set[str],
    notation: Notation,
) -> Iterator[tuple[str, Box, dict[int, str], list[str]]]:
    """Each box after the sum that it opens, with the names that it writes, by port, and reads.

    `names` has those of the inputs and outputs, and gains one for each other wire that is read.
    """
    read, unsummed = {key for part in parts for key in part.reads}, {}
    for key, label in labels:
        if key in read and key not in names:
            names[key] = unsummed[key] = notation.name(_claim(label, taken))
    named, rank = names.__getitem__, dict(zip(names, count())).__getitem__
    for box, reads, writes in _reading_order(parts, inputs):
        if len(writes) == 1:
            shown = {0: names[writes[0]]}
        else:
            port = dict(zip(writes, count()))
            writes = tuple(sorted(names.keys() & port, key=rank))
            shown = {port[key]: names[key] for key in writes}
        fresh = [unsummed.pop(key) for key in writes + reads if key in unsummed]
        yield f"{notation.sum(fresh)} " if fresh else "", box, shown, [*map(named, reads)]


def observed_formula(
    inputs: Mapping[Any, str], parts: Sequence[Part], outputs: Sequence[str], notation: Notation
) -> str | None:
    """`formula` of the `needed` parts, without assembling them. Each port is a wire of its own.

    It is None unless they are all terms of the observed law, which their names alone tell apart.
    """
    types, wires = dict(inputs), len(inputs)
    for box, _, writes in parts:
        if type(box) is not Deferred or not box.is_bare:
            return None
        types.update(zip(writes, box.cod))
        wires += len(writes)
    ports = [*inputs, *map(types.__getitem__, outputs)]
    names, pieces = dict(zip(ports, map(notation.name, ports))), []
    for summed, _, shown, reads in _terms(parts, inputs, types.items(), names, {*ports}, notation):
        pieces.append(summed + notation.call("P", shown.values(), reads, ()))
    if len(types) < wires or _is_ambiguous(zip(names.values(), map(types.get, names))):
        return None
    return notation.times.join(pieces)


def port_names(*wirings: Wiring) -> PortNames:
    """Distinct names for the inputs and outputs that parallel wirings share."""
    first, taken = wirings[0], set[str]()
    read = first.read.union(*[wiring.read for wiring in wirings[1:]])
    inputs = [
        _claim(label, taken) if wire in read else label
        for wire, label in enumerate(first.input_labels)
    ]
    passed: set[int] = set()
    outputs = []
    for wire, label in zip(first.outputs, first.output_labels):
        # An input that is passed on under its own label keeps its name, and prints as a point mass.
        same = wire < len(inputs) and wire not in passed and label == first.labels[wire]
        outputs.append(inputs[wire] if same else _claim(label, taken))
        passed.add(wire)
    return inputs, outputs


def _formulas(
    wirings: Sequence[Wiring], notation: Notation, ports: PortNames, marks: _Marks, tensor: bool
) -> tuple[list[str], list[str]]:
    """The sum of products of each wiring, and the clauses that define their boxes."""
    inputs, outputs = ports
    printer = _Printer(wirings, notation, notation.tensor if tensor else notation.times, marks)
    # A measure is read by itself, so an input that it ignores does not reserve its name.
    used = [name for wire, name in enumerate(inputs) if not tensor or wire in wirings[0].read]
    shown = [*map(notation.name, inputs)], [*map(notation.name, outputs)]
    bodies = [printer.body(wiring, *shown, {*outputs, *used}) for wiring in wirings]
    return bodies, printer.clauses()


def _statement(
    wirings: Sequence[Wiring],
    relation: str,
    notation: Notation,
    write: Callable[[_Marks], tuple[list[str], list[str]]],
) -> str:
    """Write the sides, and again with more marks for as long as they are ambiguous."""
    marks = _Marks(wirings)
    bodies, clauses = write(marks)
    if marks.index_ambiguous_ports():
        bodies, clauses = write(marks)
    if wirings[1:] and bodies[0] == bodies[1] and wirings[0] != wirings[1]:
        marks.explicit = True
        write(marks)
        marks.index_ambiguous_ports()
        bodies, clauses = write(marks)
    return notation.where(relation.join(bodies), clauses)


def formula(wiring: Wiring, notation: Notation = TEXT, ports: PortNames | None = None) -> str:
    """The wiring as a sum of products. Bound variables are primed where their names are in use."""
    write = partial(_formulas, [wiring], notation, ports or port_names(wiring), tensor=False)
    return _statement([wiring], "", notation, write)


def equation(lhs: Wiring, rhs: Wiring, notation: Notation = TEXT) -> str:
    """`lhs = rhs`, with the same names for the ports and definitions on both sides."""
    write = partial(_formulas, [lhs, rhs], notation, port_names(lhs, rhs), tensor=False)
    return _statement([lhs, rhs], " = ", notation, write)


def compared(*sides: Wiring) -> list[int]:
    """The positions of the outputs, without those at which all sides merely pass an input on."""
    columns = enumerate(zip(*(side.outputs for side in sides)))
    return [i for i, wires in columns if not min(wires) == max(wires) < len(sides[0].dom)]


def domination(q: Wiring, p: Wiring, notation: Notation = TEXT) -> str:
    """`q ≪ p`, on the outputs that it compares."""
    inputs, outputs = port_names(q, p)
    kept = compared(q, p)
    outputs, sides = [outputs[i] for i in kept], [q.keep(kept), p.keep(kept)]
    # It holds at every input, so one that has no namesake here needs no prime.
    read = {inputs[w]: q.dom[w] for side in sides for w in side.read if w < len(inputs)}
    stems = Counter(name.rstrip("′") for name in {*read, *outputs})
    plain = {n: unprimed(n, space) for n, space in read.items() if stems[n.rstrip("′")] == 1}
    ports = [plain.get(n, n) for n in inputs], [plain.get(n, n) for n in outputs]

    def write(marks: _Marks) -> tuple[list[str], list[str]]:
        if marks.explicit:
            return _formulas(sides, notation, ports, marks, tensor=False)
        return [_measure(side, notation, ports, marks) for side in sides], []

    return _statement(sides, notation.dominated, notation, write)


def _measure(wiring: Wiring, notation: Notation, ports: PortNames, marks: _Marks) -> str:
    """A marginal of a causal model is written as such, and anything else in full."""
    if not is_sub_model(wiring):
        (body,), clauses = _formulas([wiring], notation, ports, marks, tensor=True)
        return notation.where(body, clauses)
    inputs, outputs = ([notation.name(name) for name in names] for names in ports)
    return model_term(wiring, outputs, (), inputs, notation)
