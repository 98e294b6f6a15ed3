"""A causal model read off a user's diagram: its graph, and what the graph's boxes stand for.

The algorithms work on the graph's own diagram, which has a box and a type for each variable. The
user's diagram is the image of that one under a substitution, and so is every intervention on it
and, by INSTANTIATE, every proof about it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from markovcat.causal.mechanisms import mechanisms_of
from markovcat.errors import MarkovError
from markovcat.graphs.mixed_graph import MixedGraph, soft_input
from markovcat.names import listing, primed, unknown
from markovcat.notation.box_names import box_name
from markovcat.syntax import to_box
from markovcat.wiring.calculus import identity, named
from markovcat.wiring.core import Box, Builder, Node, Types, Wiring, definitions
from markovcat.wiring.substitution import Substitution

if TYPE_CHECKING:
    from markovcat.checker import Theorem
    from markovcat.proofs.proof import Proof


@dataclass(frozen=True)
class OwnBoxes:
    """The user's diagram for each mechanism of a graph, and the user's types for each variable."""

    images: Mapping[Box, Wiring]
    types: Mapping[str, Types]

    def proof(self, proof: Proof) -> Proof:
        """A proof about the graph, as one about these boxes."""
        from markovcat.proofs.proof import Proof

        whole, *links = self.instances(proof.theorem, *(step.theorem for step in proof.steps))
        return Proof(zip(links, (step.reason for step in proof.steps)), proof.title, whole)

    def instances(self, *theorems: Theorem) -> list[Theorem]:
        """Theorems about the graph, as theorems about these boxes under one substitution."""
        from markovcat import checker
        from markovcat.proofs.tactics.rules import stated_in

        substitute = Retyping(self)
        generators = (box for box in definitions(*stated_in(*theorems)) if box.source is None)
        boxes = {box: substitute(box.wiring) for box in generators}
        return [checker.instantiate(each, boxes=boxes, types=self.types) for each in theorems]

    def by_box(self, kernels: Mapping[Any, Any], diagram: Wiring) -> dict[Box, Any]:
        """A value for each box of `diagram`, from those given by box, variable or box's name."""
        boxes = [box for box in definitions(diagram) if box.source is None]
        names = {box.name: [b for b in boxes if b.name == box.name] for box in boxes}
        for mechanism, image in self.images.items():
            if image.nodes:
                names[mechanism.name] = [image.nodes[0].box]
        values: dict[Box, Any] = {}
        for key, value in kernels.items():
            if isinstance(key, str) and key not in names:
                raise unknown("box", key, names)
            box, *others = names[key] if isinstance(key, str) else [to_box(key)]
            if others:
                raise MarkovError(f"Several boxes are named {key!r}. Give each Kernel itself.")
            if values.setdefault(box, value) is not value:
                raise MarkovError(
                    f"The box {box_name(box)!r} is given two values. It is one kernel wherever it "
                    f"is used, so give it once."
                )
        left = definitions(diagram, known=values)
        if missing := [
            b.name for b in left if not b.source and b.kind not in ("switch", "closing")
        ]:
            raise MarkovError(f"No value is given for the box {listing(missing)}. Give each one.")
        return values

    def by_type(self, spaces: Mapping[str, Any], diagram: Wiring) -> dict[str, Any]:
        """The space of each type, from those given by type or by variable."""
        result: dict[str, Any] = {}
        for key, space in spaces.items():
            name = key if key in diagram.types else self.types.get(key, (key,))[0]
            if name not in diagram.types:
                raise unknown("type", key, dict.fromkeys(diagram.types))
            if repr(result.setdefault(name, space)) != repr(space):
                raise MarkovError(f"The type {name!r} is given two spaces. Give it one.")
        return result


class Retyping(Substitution):
    """Puts a model's own boxes and types in the place of its graph's. Labels stay.

    `boxes` gives other generators a diagram in the graph's boxes, as a law has.
    """

    def __init__(self, own: OwnBoxes, boxes: Mapping[Box, Wiring] | None = None) -> None:
        super().__init__(own.images, own.types)
        self._own = frozenset(definitions(*own.images.values()))
        self._taken = set(self._own)
        self._kept |= {(name, types[0]) for name, types in own.types.items() if len(types) == 1}
        self._images |= {box: self(wiring) for box, wiring in (boxes or {}).items()}
        self._done.update(boxes or ())

    def _retyped(self, box: Box) -> Wiring:
        new = super()._retyped(box).nodes[0].box
        if new == box and box in self._own:
            return box.wiring
        # Two laws, or two arbitrary states, must not become one box because their types agree.
        while new in self._taken and new.kind != "switch":
            new = replace(new, name=primed(new.name, {new.name}))
        self._taken.add(new)
        return named(new.wiring, self._labels(box.dom, box.dom), self._labels(box.cod, box.cod))


def _port_names(wiring: Wiring) -> dict[int, list[str]]:
    """The labels that each wire has as an input or an output."""
    wires: dict[str, int] = {}
    ports = (*range(len(wiring.dom)), *wiring.outputs)
    for label, wire in zip(wiring.input_labels + wiring.output_labels, ports):
        if wires.setdefault(label, wire) != wire:
            raise MarkovError(
                f"Two wires have the label {label!r}, and a model's variables are its labels. Tell "
                f"them apart with .named(inputs=..., outputs=...)."
            )
    names: dict[int, list[str]] = {}
    for label, wire in wires.items():
        names.setdefault(wire, []).append(label)
    return names


def _mechanism(wiring: Wiring, node: Node, outputs: list[int], names: Mapping[int, str]) -> Wiring:
    """One occurrence of a box, from each wire that it reads to some that it writes."""
    reads = list(dict.fromkeys(node.inputs))
    builder = Builder([wiring.types[wire] for wire in reads], [names[wire] for wire in reads])
    labels = [names.get(wire, wiring.labels[wire]) for wire in node.outputs]
    made = builder.add(node.box, map(reads.index, node.inputs), labels)
    return builder.finish([made[wire - node.start] for wire in outputs])


def read_diagram(wiring: Wiring) -> tuple[MixedGraph, OwnBoxes]:
    """The model in which the outputs are observed and every other wire is latent."""
    ports, count = _port_names(wiring), len(wiring.dom)
    visible = tuple(dict.fromkeys(wiring.input_labels + wiring.output_labels))
    if len(visible) == count:
        raise MarkovError("The diagram makes no output, so it has no observed variable.")
    taken, latent = set(visible), list[str]()

    def hidden(label: str) -> str:
        latent.append(primed(label, taken))
        taken.add(latent[-1])
        return latent[-1]

    names, read = {}, {wire for node in wiring.nodes for wire in node.inputs}
    made: dict[str, tuple[Types, Wiring]] = {}  # the parents and the mechanism of each variable
    for wire in sorted(wiring.read.union(range(count))):
        labels, space = ports.get(wire, []), wiring.types[wire]
        if len(labels) > 1 and wire >= count and wire in read:
            raise MarkovError(
                f"{listing(labels)} are one wire, which a box reads, so an intervention on one of "
                f"them is ambiguous. Keep one label, or put a box between them."
            )
        is_variable = len(labels) == 1 or wire < count
        name = names[wire] = (
            labels[0] if is_variable else hidden(space if labels else wiring.labels[wire])
        )
        for copy in labels[is_variable:]:
            made[copy] = (name,), named(identity([space]), [name], [copy])
    for node in wiring.nodes:
        parents = tuple(dict.fromkeys(names[wire] for wire in node.inputs))
        outputs = [wire for wire in node.outputs if wire in names]
        if len(outputs) == 1 or node.box.deterministic:
            made |= {names[w]: (parents, _mechanism(wiring, node, [w], names)) for w in outputs}
            continue
        # One draw makes these outputs, so it is a latent cause of which each is a coordinate.
        cause, draw = hidden(box_name(node.box)), _mechanism(wiring, node, outputs, names)
        made[cause], coordinates = (parents, draw), identity(draw.cod, draw.output_labels)
        made |= {names[w]: ((cause,), coordinates.keep([i])) for i, w in enumerate(outputs)}
    edges = tuple((parent, name) for name, (parents, _) in made.items() for parent in parents)
    graph = MixedGraph((*visible, *latent), edges, (), tuple(latent), wiring.input_labels)
    types: dict[str, Types] = {
        name: (space,) for name, space in zip(wiring.input_labels, wiring.dom)
    }
    types |= {name: image.cod for name, (_, image) in made.items()}
    types = {soft_input(n): (soft_input(types[n][0]),) for n in graph.observed} | types
    boxes = (to_box(part.kernel) for part in mechanisms_of(graph).values())
    images = {box: made[box.name][1] for box in boxes}
    return graph, OwnBoxes(images, {name: new for name, new in types.items() if new != (name,)})
