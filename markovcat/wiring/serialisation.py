"""Boxes and wirings as plain data: one list in which each entry refers to earlier ones only."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from markovcat.errors import ProofError
from markovcat.names import Math
from markovcat.wiring.core import Box, Builder, Kind, Types, Wiring, definitions
from markovcat.wiring.substitution import Budget

T = TypeVar("T")
Restore = Callable[[Box], Box]  # gives an equal box, with the looks that a file does not store

# A file may come from anyone, so its mathematics is typeset only if it can do nothing else.
_HARMLESS_MATH = re.compile(
    r"(?!.*\^\^)(?:[\w^{}'(),+\-=*| ]|\\(?:(?:var)?(?:epsilon|theta|pi|rho|sigma|phi)|alpha|beta"
    r"|[gG]amma|[dD]elta|zeta|eta|Theta|iota|kappa|[lL]ambda|mu|nu|[xX]i|Pi|Sigma|tau|Phi|chi"
    r"|[pP]si|[oO]mega|math(?:cal|rm|bf|sf|bb|frak)|hat|bar|tilde|dagger|star|ell|mid|circ"
    r"|otimes|times|prime)(?![A-Za-z]))*"
)


def expect(value: object, kind: type[T], what: str) -> T:
    """`value`, which must have exactly the type `kind`."""
    if type(value) is not kind:
        raise ProofError(f"{what} must be of type {kind.__name__}, not {type(value).__name__}.")
    return value


def earlier(items: list[Any], position: object, kind: type[T]) -> T:
    """The item at `position`, which rules out cycles because `items` holds only what is read."""
    if type(position) is not int or not 0 <= position < len(items):
        raise ProofError(f"The reference {str(position)[:20]} is not to an earlier entry.")
    item = items[position]  # a restored box may be of a subclass
    return item if isinstance(item, kind) else expect(item, kind, f"Entry {position}")


class Encoder:
    """Collects `entries`, with each box and each wiring written once."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.math: dict[str, None] = {}
        self._boxes: dict[Box, int] = {}
        self._wirings: dict[tuple[Wiring, Types, Types], int] = {}

    def box(self, box: Box) -> int:
        self._define(box.wiring)
        return self._boxes[box] if box.cod else self._add_box(box)

    def wiring(self, wiring: Wiring) -> int:
        self._define(wiring)
        return self._add_wiring(wiring)

    def _define(self, wiring: Wiring) -> None:
        for box in definitions(wiring, known=self._boxes):
            self._add_box(box)

    def _add(self, entry: dict[str, Any], *names: str) -> int:
        self.math.update((name, None) for name in names if isinstance(name, Math))
        self.entries.append(entry)
        return len(self.entries) - 1

    def _add_box(self, box: Box) -> int:
        entry: dict[str, Any] = {"box": box.kind}
        if box.source is None:
            entry |= {"name": box.name, "dom": list(box.dom), "cod": list(box.cod)}
        else:
            entry["source"] = self._add_wiring(box.source)
        options = {"given": box.given, "deterministic": box.deterministic, "latent": box.latent}
        entry |= {key: value for key, value in (options | {"alias": box.alias}).items() if value}
        self._boxes[box] = self._add(entry, box.name, box.alias, *box.dom, *box.cod)
        return self._boxes[box]

    def _add_wiring(self, wiring: Wiring) -> int:
        key = (wiring, wiring.labels, wiring.output_labels)
        if key not in self._wirings:
            entry: dict[str, Any] = {
                "dom": list(wiring.dom),
                "nodes": [[self._boxes[box], *inputs] for box, inputs, _ in wiring.nodes],
                "outputs": list(wiring.outputs),
            }
            names = wiring.dom
            if (wiring.labels, wiring.output_labels) != (wiring.types, wiring.cod):
                labels = wiring.labels + wiring.output_labels
                pairs = enumerate(zip(labels, wiring.types + wiring.cod))
                entry["labels"] = [[i, str(label)] for i, (label, space) in pairs if label != space]
                names += labels
            self._wirings[key] = self._add(entry, *names)
        return self._wirings[key]


class Decoder:
    """Rebuilds what an `Encoder` wrote, through the builder, which checks every type."""

    def __init__(
        self, entries: object, math: object, budget: Budget, restore: Restore | None = None
    ) -> None:
        names = [expect(name, str, "A name") for name in expect(math, list, "The mathematics")]
        self._math = {name: Math(name) for name in names if _HARMLESS_MATH.fullmatch(name)}
        self._items: list[Box | Wiring] = []
        self._budget, self._restore = budget, restore
        for entry in expect(entries, list, "The definitions"):
            read = self._read_box if "box" in expect(entry, dict, "An entry") else self._read_wiring
            self._items.append(read(entry))

    def box(self, position: object) -> Box:
        return earlier(self._items, position, Box)

    def wiring(self, position: object) -> Wiring:
        return earlier(self._items, position, Wiring)

    def names(self, names: object) -> Types:
        texts = [expect(name, str, "A name") for name in expect(names, list, "A list of names")]
        return tuple([self._math.get(text, text) for text in texts])

    def _read_box(self, entry: dict[str, Any]) -> Box:
        kind, given = entry["box"], expect(entry.get("given", 0), int, "A count")
        # A box that reads as a conditional must be one, or a statement could mislead.
        defined = ("conditional", "continuous", "closing" if "source" in entry else "")
        if kind not in get_args(Kind) or (kind in defined) != ("source" in entry):
            raise ProofError(f"A box of kind {str(kind)[:20]!r} cannot have these fields.")
        if "source" in entry:
            source = self.wiring(entry["source"])
            self._budget.spend(0, len(source.dom) + len(source.cod))
            (alias,) = self.names([entry.get("alias", "")])
            return Box.defined(source, given, kind, alias)
        dom, cod = self.names(entry["dom"]), self.names(entry["cod"])
        if not 0 <= given <= (len(dom) if kind == "law" else 0):
            raise ProofError(f"A box of kind {kind!r} cannot have {given} given inputs.")
        (name,) = self.names([entry["name"]])
        deterministic = expect(entry.get("deterministic", False), bool, "A flag")
        latent = expect(entry.get("latent", False), bool, "A flag")
        box = Box(
            name, dom, cod, deterministic=deterministic, kind=kind, given=given, latent=latent
        )
        restored = self._restore(box) if self._restore else box
        return restored if restored == box else box

    def _read_wiring(self, entry: dict[str, Any]) -> Wiring:
        builder = Builder(self.names(entry["dom"]))
        wires = list(builder.inputs)
        nodes = expect(entry["nodes"], list, "The nodes")
        boxes = [self.box(expect(node, list, "A node")[0]) for node in nodes]
        self._budget.earn(len(nodes))
        self._budget.spend(len(nodes), sum([len(box.cod) for box in boxes]))
        for box, node in zip(boxes, nodes):
            wires += builder.add(box, [earlier(wires, wire, int) for wire in node[1:]])
        outputs = [earlier(wires, wire, int) for wire in expect(entry["outputs"], list, "Outputs")]
        labels = builder.types + [builder.types[wire] for wire in outputs]
        for position, label in expect(entry.get("labels", []), list, "The labels"):
            if not 0 <= expect(position, int, "A wire") < len(labels):
                raise ProofError(f"A label is on wire {position}, which does not exist.")
            (labels[position],) = self.names([label])
        builder.labels = labels[: len(builder.types)]
        return builder.finish(outputs, labels[len(builder.types) :])
