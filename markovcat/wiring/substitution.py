"""Replacing the boxes and types of a wiring."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from markovcat.errors import TooLargeError
from markovcat.wiring.core import Box, Builder, Types, Wiring, definitions

MAX_WIRES = 1_000_000


def replace_boxes(wiring: Wiring, images: Mapping[Box, Wiring]) -> Wiring:
    """Put a diagram in place of each occurrence of some boxes, leaving definitions as they are."""
    builder = Builder(wiring.dom, wiring.input_labels)
    wires = list(builder.inputs)
    here, labels = wires.__getitem__, wiring.labels
    for box, inputs, start in wiring.nodes:
        if box in images:
            wires += builder.inline(images[box], map(here, inputs))
            _check_size(len(builder.types))
        else:
            wires += builder.add(box, map(here, inputs), labels[start : start + len(box.cod)])
    return builder.finish(list(map(here, wiring.outputs)), wiring.output_labels)


def _check_size(wires: int) -> None:
    if wires > MAX_WIRES:
        raise TooLargeError(f"The substitution makes more than the limit of {MAX_WIRES:,} wires.")


class Substitution:
    """Diagrams for generators and lists of types for types, also inside definitions.

    A conditional of a diagram becomes the conditional of that diagram's image. A generator that
    is given no image keeps its name and takes the new types.
    """

    def __init__(
        self, boxes: Mapping[Box, Wiring], types: Mapping[str, Types] | None = None
    ) -> None:
        self._images = dict(boxes)
        self._types = types or {}

    def types(self, types: Iterable[str]) -> Types:
        """The image of a list of types."""
        images = [self._types.get(space, (space,)) for space in types]
        _check_size(sum(map(len, images)))
        return tuple(chain.from_iterable(images))

    def __call__(self, wiring: Wiring) -> Wiring:
        for box in definitions(wiring):
            if box in self._images:
                continue
            if box.source is None:
                given = len(self.types(box.dom[: box.given]))
                image = replace(box, dom=self.types(box.dom), cod=self.types(box.cod), given=given)
            else:
                given = len(self.types(box.source.cod[len(box.cod) :]))
                image = Box.defined(self._apply(box.source), given, box.kind)
            self._images[box] = image.wiring
        return self._apply(wiring)

    def _labels(self, types: Types, labels: Types) -> list[str]:
        # A label that was only its type's name follows the type.
        return [
            new if label == space else label
            for space, label in zip(types, labels)
            for new in self._types.get(space, (space,))
        ]

    def _apply(self, wiring: Wiring) -> Wiring:
        if not self._types:
            return replace_boxes(wiring, self._images)
        _check_size(len(self.types(wiring.types)))
        builder = Builder(self.types(wiring.dom), self._labels(wiring.dom, wiring.input_labels))
        bundles: list[list[int]] = []

        def bundle(types: Types, wires: Iterable[int]) -> None:
            remaining = iter(wires)
            bundles.extend([next(remaining) for _ in self.types([space])] for space in types)

        bundle(wiring.dom, builder.inputs)
        for box, inputs, _ in wiring.nodes:
            reads = [wire for old in inputs for wire in bundles[old]]
            bundle(box.cod, builder.inline(self._images[box], reads))
            _check_size(len(builder.types))
        outputs = [wire for old in wiring.outputs for wire in bundles[old]]
        return builder.finish(outputs, self._labels(wiring.cod, wiring.output_labels))
