"""Boxes and wirings: the one representation that everything else reads or rewrites.

A wiring is a list of box occurrences whose wires have one writer and any number of readers.
`Builder` is the only way to make one. It merges occurrences of a deterministic box on the same
wires, drops those that reach no output, and numbers the rest by a walk back from the outputs.
Two diagrams are therefore equal in the free Markov category exactly when their wirings are.
"""

from __future__ import annotations

import json
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from threading import RLock
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from markovcat.errors import MarkovError
from markovcat.names import printable

Types: TypeAlias = tuple[str, ...]
Wires: TypeAlias = tuple[int, ...]

Kind: TypeAlias = Literal[
    "kernel",  # a generator that the user names
    "mechanism",  # how a causal model makes the variable `name` from its parents
    "switch",  # (I, x) -> x if I is idle, else I: the soft intervention of Definition 1.7
    "law",  # what is observed; its first `given` inputs are set by an experiment
    "conditional",  # a version of `source` given its last `given` outputs
    "closing",  # any state would do here; `source`, if there is one, is the state to use
    "continuous",  # the one continuous version of such a conditional (Lemma 4.5)
    "hole",  # where a context takes its argument
]

IDLE = "⋆"

_FEW_OUTPUTS = 8
_OBSERVED = attrgetter("box.observed")


class Identity:
    """One object for all equal definitions, so that they compare exactly and in constant time.

    A definition holds the identities of its parts. As nested tuples, it could double in size with
    each level.
    """

    __slots__ = ("__weakref__", "definition")

    def __init__(self, definition: tuple[Hashable, ...]) -> None:
        self.definition = definition

    def __reduce__(self) -> tuple[object, ...]:
        return _identity_of, self.definition


_identities = WeakValueDictionary[Hashable, Identity]()
_identities_lock = RLock()


def _identity_of(*definition: Hashable) -> Identity:
    with _identities_lock:
        return _identities.setdefault(definition, Identity(definition))


def _digest(*parts: object) -> str:
    from hashlib import sha256  # it loads OpenSSL, which a plain query never needs

    text = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def type_text(types: Sequence[str]) -> str:
    """A list of types as a message shows it."""
    return printable(" @ ".join(types)) or "Ty()"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Box:
    """A generator. `latent` and `alias`, a name to show, are looks and no part of its identity."""

    name: str
    dom: Types
    cod: Types
    deterministic: bool
    kind: Kind
    source: Wiring | None
    given: int
    latent: bool
    alias: str
    observed: bool = field(init=False)
    identity: Hashable = field(init=False)

    def __init__(
        self,
        name: str,
        dom: Types,
        cod: Types,
        *,
        deterministic: bool = False,
        kind: Kind = "kernel",
        source: Wiring | None = None,
        given: int = 0,
        latent: bool = False,
        alias: str = "",
    ) -> None:
        """Written out, because the one that a frozen dataclass gets takes twice as long."""
        made: Hashable
        if source is not None:
            made = source.identity
        elif len(cod) > _FEW_OUTPUTS:  # a law may have thousands, and is hashed often
            made = frozenset([(name, dom, cod)])  # it keeps its hash, as a tuple does not
        else:
            made = name, dom, cod
        observed = kind in ("law", "closing") if source is None else source.observed
        state = vars(self)
        state["name"], state["dom"], state["cod"], state["kind"] = name, dom, cod, kind
        state["deterministic"], state["source"], state["given"] = deterministic, source, given
        state["latent"], state["alias"], state["observed"] = latent, alias, observed
        state["identity"] = made, deterministic, kind, given

    @cached_property
    def digest(self) -> str:
        """A fingerprint that is the same in every run. It never decides equality."""
        made = (self.name, self.dom, self.cod) if self.source is None else self.source.digest
        return _digest((made, self.deterministic, self.kind, self.given))

    @classmethod
    def defined(
        cls, source: Wiring, given: int = 0, kind: Kind = "conditional", alias: str = ""
    ) -> Box:
        """The opaque box for `source: T -> X @ Y`, where Y has `given` wires: `Y @ T -> X`."""
        if not 0 <= given <= len(source.cod):
            raise MarkovError(f"Cannot condition on {given} of {len(source.cod)} outputs.")
        cut = len(source.cod) - given
        dom = source.cod[cut:] + source.dom
        return cls("", dom, source.cod[:cut], kind=kind, source=source, given=given, alias=alias)

    @property
    def input_labels(self) -> Types:
        if self.source is None:
            return self.dom
        return self.source.output_labels[len(self.cod) :] + self.source.input_labels

    @property
    def output_labels(self) -> Types:
        return self.cod if self.source is None else self.source.output_labels[: len(self.cod)]

    @cached_property
    def places(self) -> dict[str, int]:
        """The position of each output by its type, for a box whose types all differ."""
        return dict(zip(self.cod, range(len(self.cod))))

    @cached_property
    def wiring(self) -> Wiring:
        """The diagram that is this box alone."""
        builder = Builder(self.dom, self.input_labels)
        return builder.finish(builder.add(self, builder.inputs))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __repr__(self) -> str:
        name = printable(self.name) or self.kind
        return f"<{name}: {type_text(self.dom)} -> {type_text(self.cod)}>"


class Node(NamedTuple):
    """One occurrence of a box. It writes consecutive wires, from `start` on."""

    box: Box
    inputs: tuple[int, ...]
    start: int

    @property
    def outputs(self) -> range:
        return range(self.start, self.start + len(self.box.cod))


@dataclass(frozen=True, eq=False, repr=False)
class Wiring:
    """A diagram in normal form. Labels are ignored by `==`.

    Wires are numbered from 0, the inputs first. `nodes` is in topological order. `types`, `labels`
    and `writers` (a position in `nodes`, or -1 for an input) have one entry for each wire.
    """

    dom: Types
    cod: Types
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    types: Types
    writers: tuple[int, ...]
    labels: Types
    output_labels: Types

    @property
    def input_labels(self) -> Types:
        return self.labels[: len(self.dom)]

    @property
    def wiring(self) -> Wiring:
        """Itself, so that code may take a wiring, a box or a diagram alike."""
        return self

    @cached_property
    def identity(self) -> Identity:
        nodes = tuple([(box.identity, inputs) for box, inputs, _ in self.nodes])
        return _identity_of(self.dom, nodes, self.outputs)

    @cached_property
    def digest(self) -> str:
        nodes = [(node.box.digest, node.inputs) for node in self.nodes]
        return _digest(self.dom, nodes, self.outputs)

    @cached_property
    def ports(self) -> int:
        """How many wires and readers of wires there are: with `nodes`, what a rewrite costs."""
        return len(self.types) + len(self.outputs) + sum([len(node.inputs) for node in self.nodes])

    @property
    def observed(self) -> bool:
        """Whether the observed laws alone determine every box."""
        return all(map(_OBSERVED, self.nodes))

    @cached_property
    def read(self) -> frozenset[int]:
        """The wires that a box or an output reads. The others are discarded."""
        return frozenset(self.outputs).union(*[node.inputs for node in self.nodes])

    def select(self, wires: Sequence[int], labels: Sequence[str] | None = None) -> Wiring:
        """The same boxes with any of their wires as outputs."""
        if len(self.nodes) == 1 and max(wires, default=-1) >= len(self.dom):
            return as_built(self, wires, labels)  # a law may have thousands of wires
        return _normalise(self, wires, labels)

    def keep(self, positions: Iterable[int]) -> Wiring:
        """Copy, discard and reorder the outputs so that those at `positions` are left."""
        kept = list(positions)
        return self.select([self.outputs[i] for i in kept], [self.output_labels[i] for i in kept])

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Wiring)
            and self.outputs == other.outputs
            and self.dom == other.dom
            and self.nodes == other.nodes
        )

    def __hash__(self) -> int:
        return hash(self.identity)

    def __repr__(self) -> str:
        return f"<{len(self.nodes)} boxes: {type_text(self.dom)} -> {type_text(self.cod)}>"


class Builder:
    """Assembles a wiring from boxes that are added in the order in which they run."""

    def __init__(self, dom: Sequence[str], labels: Sequence[str] | None = None) -> None:
        self.dom = tuple(dom)
        self.inputs = range(len(dom))
        self.types = list(dom)
        self.labels = list(dom if labels is None else labels)
        self.writers = [-1] * len(dom)
        self.nodes: list[Node] = []
        self._functions: dict[tuple[Box, tuple[int, ...]], int] = {}

    def add(self, box: Box, inputs: Iterable[int], labels: Sequence[str] | None = None) -> range:
        """Run `box` on the wires `inputs`, and return the wires that it writes."""
        wires = tuple(inputs)
        if tuple(map(self.types.__getitem__, wires)) != box.dom:
            raise self._mismatch(wires, box.dom, box.name)
        return self._append(box, wires, box.output_labels if labels is None else labels)

    def inline(self, wiring: Wiring, inputs: Iterable[int]) -> list[int]:
        """Run every box of `wiring` afresh on the wires `inputs`, and return its outputs."""
        wires = list(inputs)
        if tuple(map(self.types.__getitem__, wires)) != wiring.dom:
            raise self._mismatch(wires, wiring.dom, "")
        here, labels = wires.__getitem__, wiring.labels
        for box, reads, start in wiring.nodes:
            wires += self._append(
                box, tuple(map(here, reads)), labels[start : start + len(box.cod)]
            )
        return list(map(here, wiring.outputs))

    def finish(self, outputs: Sequence[int], labels: Sequence[str] | None = None) -> Wiring:
        """The normal form of what was built, with the wires `outputs` as its outputs."""
        return _normalise(self, outputs, labels)

    def _mismatch(self, wires: Sequence[int], dom: Types, name: str) -> MarkovError:
        found = type_text([self.types[wire] for wire in wires])
        return MarkovError(
            f"Type mismatch: {printable(name) or 'the diagram'} reads {type_text(dom)} but is "
            f"given {found}. Copy, discard or swap wires until the two agree."
        )

    def _append(self, box: Box, inputs: tuple[int, ...], labels: Sequence[str]) -> range:
        start, size = len(self.types), len(box.cod)
        if box.deterministic and size:
            earlier = self._functions.setdefault((box, inputs), start)
            if earlier != start:
                return range(earlier, earlier + size)
        self.writers += [len(self.nodes)] * size
        self.nodes.append(_node(Node, (box, inputs, start)))
        self.types += box.cod
        self.labels += labels
        return range(start, start + size)


_node = tuple.__new__  # skips the Python-level constructor of a NamedTuple in the two hot loops


def _normalise(
    draft: Builder | Wiring, outputs: Sequence[int], output_labels: Sequence[str] | None
) -> Wiring:
    """Keep the occurrences that the outputs need, in the order in which a walk back leaves them."""
    old_nodes, old_writers, old_labels = draft.nodes, draft.writers, draft.labels
    new = Builder(draft.dom, old_labels[: len(draft.dom)])
    nodes, types, writers, labels = new.nodes, new.types, new.writers, new.labels
    shift = {-1: 0}  # how far the wires of each finished occurrence have moved
    path = [(-1, iter(outputs))]
    while True:
        current, pending = path[-1]
        for wire in pending:
            writer = old_writers[wire]
            if writer not in shift:
                path.append((writer, iter(old_nodes[writer][1])))
                break
        else:
            if current < 0:
                break
            path.pop()
            box, inputs, start = old_nodes[current]
            shift[current] = len(types) - start
            inputs = tuple([wire + shift[old_writers[wire]] for wire in inputs])
            writers += [len(nodes)] * len(box.cod)
            nodes.append(_node(Node, (box, inputs, len(types))))
            types += box.cod
            labels += old_labels[start : start + len(box.cod)]
    return as_built(new, [wire + shift[old_writers[wire]] for wire in outputs], output_labels)


def as_built(
    draft: Builder | Wiring, outputs: Sequence[int], output_labels: Sequence[str] | None = None
) -> Wiring:
    """A draft whose occurrences are just those that a walk back from `outputs` leaves, in order."""
    nodes, types, labels = tuple(draft.nodes), tuple(draft.types), tuple(draft.labels)
    cod = tuple([types[wire] for wire in outputs])
    names = tuple([labels[wire] for wire in outputs] if output_labels is None else output_labels)
    return Wiring(draft.dom, cod, nodes, tuple(outputs), types, tuple(draft.writers), labels, names)


def definitions(*wirings: Wiring, known: Container[Box] = ()) -> list[Box]:
    """Every box of the wirings and of their boxes' sources, each after those that define it.

    A box that is `known` is left out, with what defines it.
    """
    found: dict[Box, None] = {}
    pending = [(node.box, False) for wiring in wirings[::-1] for node in wiring.nodes[::-1]]
    while pending:
        box, ready = pending.pop()
        if box in known:
            continue
        if ready or box.source is None:
            found.setdefault(box)
        elif box not in found:
            pending.append((box, True))
            pending += [(node.box, False) for node in box.source.nodes[::-1]]
    return list(found)
