"""Independent truth for the tests: random diagrams, and their meaning by plain enumeration."""

import random
from collections import defaultdict
from fractions import Fraction
from itertools import product

from markovcat.wiring.core import Box, Builder


def random_row(rng, size, zeros=0.0):
    """Far from uniform, since weak dependence hides wrong formulas."""
    weights = [0 if rng.random() < zeros else rng.choice([1, 2, 5, 13, 29]) for _ in range(size)]
    if not any(weights):
        weights[rng.randrange(size)] = 1
    return [Fraction(weight, sum(weights)) for weight in weights]


class Oracle:
    """Exact random kernels for generators, and a random version for each conditional.

    A kernel is a dictionary from input values to dictionaries from output values to fractions.
    """

    def __init__(self, seed, zeros=0.0, size=lambda space: 2):
        self.rng, self.zeros, self.size = random.Random(seed), zeros, size
        self.kernels = {}

    def values(self, types):
        return list(product(*(range(self.size(space)) for space in types)))

    def row(self, types, deterministic=False):
        values = self.values(types)
        if deterministic:
            return {self.rng.choice(values): Fraction(1)}
        return {v: p for v, p in zip(values, random_row(self.rng, len(values), self.zeros)) if p}

    def kernel(self, box):
        if box not in self.kernels:
            if box.source is None:
                rows = {x: self.row(box.cod, box.deterministic) for x in self.values(box.dom)}
            else:
                joint, cut, rows = self(box.source), len(box.cod), {}
                for x in self.values(box.dom):
                    given, law = x[: box.given], joint[x[box.given :]]
                    row = {v[:cut]: p for v, p in law.items() if v[cut:] == given}
                    mass = sum(row.values())
                    rows[x] = {v: p / mass for v, p in row.items()} if mass else self.row(box.cod)
            self.kernels[box] = rows
        return self.kernels[box]

    def __call__(self, diagram):
        wiring, result = diagram.wiring, {}
        last_use = {wire: i for i, node in enumerate(wiring.nodes) for wire in node.inputs}
        last_use |= dict.fromkeys(wiring.outputs, len(wiring.nodes))
        for x in self.values(wiring.dom):
            worlds = {x: Fraction(1)}
            for i, node in enumerate(wiring.nodes):
                rows, grown = self.kernel(node.box), defaultdict(Fraction)
                for world, p in worlds.items():
                    for made, q in rows[tuple(world[wire] for wire in node.inputs)].items():
                        wires = enumerate(world + made)
                        grown[tuple(v if last_use.get(w, -1) > i else 0 for w, v in wires)] += p * q
                worlds = grown
            law = defaultdict(Fraction)
            for world, p in worlds.items():
                law[tuple(world[wire] for wire in wiring.outputs)] += p
            result[x] = dict(law)
        return result

    def dominated(self, q, p):
        above = self(p)
        return all(row.keys() <= above[x].keys() for x, row in self(q).items())


def random_wiring(rng, boxes=5, inputs=1, deterministic=0.2, name="f", types="AB"):
    """A diagram whose outputs are all of its inner wires."""
    builder = Builder([rng.choice(types) for _ in range(inputs)])
    for number in range(boxes):
        wires = range(len(builder.types))
        reads = rng.sample(wires, min(len(wires), rng.choice([0, 1, 1, 2, 2])))
        cod = tuple(rng.choice(types) for _ in range(rng.choice([1, 1, 1, 2])))
        dom = tuple(builder.types[wire] for wire in reads)
        box = Box(f"{name}{number}", dom, cod, deterministic=rng.random() < deterministic)
        builder.add(box, reads)
    return builder.finish(range(inputs, len(builder.types)))
