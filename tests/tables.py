"""The oracle's kernels as arrays, for the backends that take tables."""

from fractions import Fraction

import numpy as np

from markovcat.wiring.core import Box, Builder, definitions

SIZES = {"A": 2, "B": 3, "C": 1}


def dense(oracle, diagram):
    """The oracle's kernel for a diagram, with an axis for each input and then each output."""
    wiring = diagram.wiring
    array = np.full([oracle.size(space) for space in wiring.dom + wiring.cod], Fraction(0))
    for inputs, row in oracle(wiring).items():
        for outputs, probability in row.items():
            array[inputs + outputs] = probability
    return array


def interpretation(backend, oracle, wiring, convert=lambda array: array, **options):
    """A backend that gives each generator the oracle's table."""
    boxes = [box for box in definitions(wiring) if box.source is None]
    return backend(SIZES, {box: convert(dense(oracle, box)) for box in boxes}, **options)


def tangled(rng, boxes=6, conditionals=0):
    """A diagram with wires read twice, copied, passed through and ignored.

    Each of the `conditionals` is taken of the diagram so far, and then run on any of its wires.
    """
    builder = Builder(rng.choices("AABBC", k=rng.randint(0, 2)))
    for number in range(boxes):
        wires = range(len(builder.types))
        reads = rng.choices(wires, k=rng.randint(0, 3)) if wires else []
        dom, cod = [builder.types[w] for w in reads], rng.choices("AABBC", k=rng.choice([1, 1, 2]))
        builder.add(Box(f"f{number}", tuple(dom), tuple(cod), deterministic=number == 3), reads)
    for _ in range(conditionals):
        wires = range(len(builder.types))
        given = rng.choices(wires, k=rng.randint(1, 2))
        source = builder.finish([*rng.choices(wires[-3:], k=rng.choice([1, 1, 2])), *given])
        box = Box.defined(source, len(given))
        reads = [rng.choice([w for w in wires if builder.types[w] == space]) for space in box.dom]
        builder.add(box, reads)
    wires = range(len(builder.types))
    return builder.finish([wires[-1], *rng.choices(wires, k=rng.randint(0, 3))])
