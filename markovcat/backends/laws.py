"""The laws of a Markov category, as a suite to run on any backend.

Wirings are normal forms, so the two sides of an axiom are one wiring and would agree in any
backend. The suite therefore interprets each part on its own, copies and swaps too, and has the
backend put the resulting kernels together as if they were boxes.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from markovcat.backends.findings import agree
from markovcat.backends.protocol import Backend
from markovcat.errors import LawError, MarkovError
from markovcat.notation.formulas import formula
from markovcat.wiring import terms
from markovcat.wiring.calculus import disintegrated, identity
from markovcat.wiring.core import Box, Builder, Types, Wiring
from markovcat.wiring.netlist import Key, Part, assemble


class _Suite:
    """Yields each law as its name, a wiring of sealed parts, and the plain wiring it must equal."""

    def __init__(self, backend: Backend[Any], seed: int) -> None:
        self.backend, self.rng = backend, random.Random(seed)
        self.boxes = [box for box in backend.kernels if box.source is None]
        self.parts: dict[Box, Wiring] = {}

    def sealed(self, wiring: Wiring) -> Box:
        """A box that the normal form cannot see into."""
        box = Box(f"[{formula(wiring)}]#{len(self.parts)}", wiring.dom, wiring.cod)
        self.parts[box] = wiring
        return box

    def glued(self, wiring: Wiring) -> Any:
        """The kernel of a wiring of sealed boxes, from the kernels of what is in them."""
        kernels = [self.backend.interpret(self.parts[node.box]) for node in wiring.nodes]
        return self.backend.contract(wiring, kernels)

    def diagram(self, cod: Types | None = None) -> Wiring:
        """A few boxes wired at random, with outputs of the types `cod` if they are given."""
        rng, types = self.rng, list[str]()
        inputs: dict[Key, str] = {}

        def wire(space: str) -> int:
            known = [i for i, other in enumerate(types) if other == space]
            if known and rng.random() < 0.6:
                return rng.choice(known)
            inputs[len(types)] = space
            types.append(space)
            return len(types) - 1

        parts = []
        for box in rng.choices(self.boxes, k=rng.randint(1, 3)):
            reads = tuple(map(wire, box.dom))
            parts.append(Part(box, reads, tuple(range(len(types), len(types) + len(box.cod)))))
            types += box.cod
        if cod is None:
            outputs = rng.choices(range(len(types)), range(1, len(types) + 1), k=rng.randint(1, 3))
        else:
            outputs = list(map(wire, cod))
        return assemble(inputs, parts, outputs)

    def comonoid(self, space: str) -> Iterator[tuple[str, Wiring, Wiring]]:
        wire = identity([space])
        copy = self.sealed(wire.keep([0, 0]))
        swap = self.sealed(identity([space] * 2).keep([1, 0]))
        builder = Builder([space])
        left, right = builder.add(copy, [0])
        yield "identity", _chain(self.sealed(wire), copy), wire.keep([0, 0])
        yield "counit", builder.finish([left]), wire
        yield "counit", builder.finish([right]), wire
        for thrice in ([*builder.add(copy, [left]), right], [left, *builder.add(copy, [right])]):
            yield "coassociativity", builder.finish(thrice), wire.keep([0, 0, 0])
        yield "cocommutativity", _chain(copy, swap), wire.keep([0, 0])
        yield "swap", _chain(swap, swap), identity([space] * 2)

    def generator(self, box: Box) -> Iterator[tuple[str, Wiring, Wiring]]:
        # With a wire beside it that is kept, a discarded box still has to be summed out.
        if box.cod:
            beside = _beside(box.wiring, identity(box.cod[:1]))
            yield "discard", self.sealed(beside).wiring.keep([-1]), beside.keep([-1])
        if box.deterministic:
            builder, sealed = Builder(box.dom), self.sealed(box.wiring)
            twice = [wire for _ in range(2) for wire in builder.add(sealed, builder.inputs)]
            yield "determinism", builder.finish(twice), box.wiring.select(box.wiring.outputs * 2)

    def functoriality(self) -> Iterator[tuple[str, Wiring, Wiring]]:
        later = self.diagram()
        earlier = self.diagram(later.dom)
        yield "composition", _chain(*map(self.sealed, (earlier, later))), _chain(earlier, later)
        other = self.rng.choice(self.boxes).wiring
        yield "tensor", _beside(self.sealed(later), self.sealed(other)), _beside(later, other)
        kept = self.rng.choices(range(len(later.cod)), k=2)
        yield "copy and discard", self.sealed(later).wiring.keep(kept), later.keep(kept)
        if self.backend.has_conditionals and self.backend.exact_conditionals and len(later.cod) > 1:
            conditional = Box.defined(later, self.rng.randrange(1, len(later.cod)))
            yield "disintegration", self.sealed(disintegrated(conditional)).wiring, later

    def laws(self, rounds: int) -> Iterator[tuple[str, Wiring, Wiring]]:
        for space in dict.fromkeys(name for box in self.boxes for name in box.dom + box.cod):
            yield from self.comonoid(space)
        for box in self.boxes:
            yield from self.generator(box)
        for _ in range(rounds):
            yield from self.functoriality()


def _chain(first: Box | Wiring, second: Box | Wiring) -> Wiring:
    return terms.normal_form(terms.then(first, second))


def _beside(left: Box | Wiring, right: Box | Wiring) -> Wiring:
    return terms.normal_form(terms.tensor(left, right))


def check_laws(
    backend: Backend[Any],
    same: Callable[[Any, Any], bool] = agree,
    rounds: int = 30,
    seed: int = 0,
) -> dict[str, int]:
    """Check the laws on diagrams of the backend's own kernels, and count the cases of each.

    `same` compares two of its results. The first law that fails raises a `LawError`.

    >>> from markovcat import Finite, Kernel, Ty
    >>> f = Kernel("f", Ty("X"), Ty("X"))
    >>> check_laws(Finite({"X": 2}, {f: [[0.9, 0.1], [0, 1]]}))["composition"]
    30
    """
    suite, counts = _Suite(backend, seed), Counter[str]()
    if not any(box.cod for box in suite.boxes):
        raise MarkovError("The laws are checked on a backend's kernels. Give it at least one.")
    for law, parts, whole in suite.laws(rounds):
        found, expected = backend.result(suite.glued(parts), whole), backend(whole)
        if not same(found, expected):
            raise LawError(
                f"{type(backend).__name__} breaks the law of {law} on {formula(whole)}. Put "
                f"together from its parts it is\n{found!r}\nbut as a whole it is\n{expected!r}"
            )
        counts[law] += 1
    return dict(counts)
