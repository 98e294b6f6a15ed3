"""What assumptions mean in an oracle's finite model, and random diagrams of a given type."""

import numpy as np

from markovcat.wiring.assumptions import Complete, Dominated, FullSupport, Hypothesis
from markovcat.wiring.core import Box, Builder


def satisfied(oracle, item):
    if isinstance(item, Hypothesis):
        return oracle(item.lhs) == oracle(item.rhs)
    if isinstance(item, Dominated):
        return oracle.dominated(item.q, item.p)
    if isinstance(item, FullSupport):
        return len(oracle(item.nu)[()]) == len(oracle.values(item.nu.cod))
    if isinstance(item, Complete):
        laws = oracle(item.p).values()
        support = sorted({value for law in laws for value in law})
        matrix = [[float(law.get(value, 0)) for value in support] for law in laws]
        return np.linalg.matrix_rank(matrix) == len(support)
    return True  # finite kernels are continuous and have conditionals


def holds(oracle, theorem):
    """Whether a theorem is true in a model, or none if one of its assumptions fails there."""
    if not all(satisfied(oracle, item) for item in theorem.assumptions):
        return None
    return oracle(theorem.lhs) == oracle(theorem.rhs)


def between(rng, dom, cod, deterministic=False, boxes=2):
    """A random diagram of a given type. Few names are used, so that boxes recur."""
    builder = Builder(dom)

    def add(makes):
        wires = range(len(builder.types))
        reads = rng.choices(wires, k=rng.choice([0, 1, 1, 2])) if wires else []
        function = deterministic or rng.random() < 0.25
        types = tuple(builder.types[wire] for wire in reads)
        return builder.add(Box(rng.choice("fg"), types, makes, deterministic=function), reads)

    for _ in range(rng.randint(0, boxes)):
        add(some_types(rng, 1))
    outputs = []
    for space in cod:
        fitting = [wire for wire, found in enumerate(builder.types) if found == space]
        outputs.append(rng.choice(fitting) if fitting and rng.random() < 0.5 else add((space,))[0])
    return builder.finish(outputs)


def some_types(rng, least=0):
    return tuple(rng.choices("AB", k=max(least, rng.choice([0, 1, 1, 2]))))


def context_for(rng, dom, cod):
    """A random diagram with a hole, and boxes before it, beside it and after it."""
    builder = Builder(some_types(rng)[:1])
    first = builder.inline(between(rng, builder.dom, (*dom, "A"), boxes=1), builder.inputs)
    made = builder.add(Box("", dom, cod, kind="hole"), first[: len(dom)])
    seen = [*rng.sample(made, min(len(made), rng.randint(1, 3))), rng.choice(first)]
    later = between(rng, tuple(builder.types[wire] for wire in seen), some_types(rng, 1), boxes=1)
    return builder.finish([*builder.inline(later, seen), *rng.sample(seen, rng.randint(0, 1))])
