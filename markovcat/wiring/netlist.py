"""Wirings assembled from parts whose wires have keys, in whatever order the parts come."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from markovcat.errors import MarkovError
from markovcat.wiring.core import Box, Builder, Wiring, as_built

Key: TypeAlias = Hashable


class Part(NamedTuple):
    """A box or a diagram with a key for each port. A key that is text is also the wire's label."""

    kernel: Box | Wiring
    reads: tuple[Key, ...]
    writes: tuple[Key, ...]


def parts_of(wiring: Wiring) -> list[Part]:
    """The occurrences of a wiring, with its wire numbers as keys."""
    return [Part(node.box, node.inputs, tuple(node.outputs)) for node in wiring.nodes]


def writers_of(parts: Iterable[Part]) -> dict[Key, Part]:
    """The part that writes each key."""
    return {key: part for part in parts for key in part.writes}


def needed(
    writers: Mapping[Key, Part], inputs: Iterable[Key], outputs: Iterable[Key]
) -> list[Part]:
    """The parts that lie between `inputs` and `outputs`, each after those that it reads."""
    done = set(inputs)
    order: list[Part] = []
    path: list[tuple[Part, Iterator[Key]]] = []  # each open part, and what its reader still needs
    pending = iter(outputs)
    while True:
        for key in pending:
            if key not in done:
                part = writers.get(key)
                if part is None or len(path) >= len(writers):
                    fault = "lies on a cycle" if part else "has no writer"
                    raise MarkovError(f"These parts make no diagram: the wire {key!r} {fault}.")
                path.append((part, pending))
                pending = iter(part.reads)
                break
        else:
            if not path:
                return order
            part, pending = path.pop()
            done.update(part.writes)
            order.append(part)


def assemble(
    inputs: Mapping[Key, str],
    parts: Iterable[Part] | Mapping[Key, Part],
    outputs: Sequence[Key],
    labels: Mapping[Key, str] | None = None,
) -> Wiring:
    """The wiring of `parts` (or of `writers_of` them). `inputs` gives each input's type.

    An input cuts off the part that would write its key, which is how one intervenes.
    """
    writers = parts if isinstance(parts, Mapping) else writers_of(parts)
    builder = Builder(list(inputs.values()))
    wire = dict(zip(inputs, builder.inputs))
    here, is_normal = wire.__getitem__, True
    for kernel, reads, writes in needed(writers, inputs, outputs):
        if isinstance(kernel, Box):
            made: Sequence[int] = builder.add(kernel, map(here, reads))
            is_normal &= not kernel.deterministic
        else:
            made, is_normal = builder.inline(kernel, map(here, reads)), False
        for key, number in zip(writes, made):
            is_normal &= wire.setdefault(key, number) == number
    for key, number in reversed(wire.items()):
        if isinstance(key, str):
            builder.labels[number] = key
        elif labels and key in labels:
            builder.labels[number] = labels[key]
    # `needed` walks as the normal form does, unless a part is a diagram, merges or is cut off.
    return (as_built if is_normal else Builder.finish)(builder, list(map(here, outputs)))
