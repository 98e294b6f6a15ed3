"""The Markov category of affine maps with Gaussian noise, whose covariance may be singular."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np

from markovcat.backends.gaussian.conditioning import conditioned, given_last
from markovcat.backends.gaussian.normal import Dims, Normal
from markovcat.backends.gaussian.path_analysis import sum_over_paths
from markovcat.backends.gaussian.regularity import GaussianRegularity
from markovcat.backends.protocol import Query
from markovcat.backends.samples import generator, own_arrays
from markovcat.backends.soft_interventions import is_idle, settle_switches
from markovcat.errors import MarkovError
from markovcat.names import listing
from markovcat.notation.formulas import box_name
from markovcat.syntax import to_wiring
from markovcat.wiring.calculus import disintegrated
from markovcat.wiring.core import IDLE, Box, Types, Wiring, definitions
from markovcat.wiring.netlist import needed

BATCH = 128  # marginals that share one pass over the network


class Gaussian(GaussianRegularity):
    """Interprets each type as a real vector space of some dimension and each box as a `Normal`.

    A conditional is determined only on the affine support of what it is conditioned on. A result
    that reads one anywhere else is refused with a `PositivityError`.

    >>> from markovcat import Kernel, Ty
    >>> f = Kernel("f", Ty("X"), Ty("X"))
    >>> Gaussian({"X": 1}, {f: Normal(matrix=[[2]], mean=[1], cov=[[1]])})(f >> f)
    <Normal(X ‖ X): matrix=[[4]], mean=[3], cov=[[5]]>
    """

    has_conditionals = True

    def __init__(self, spaces: Mapping[str, int], kernels: Mapping[Any, Normal]) -> None:
        if not isinstance(spaces, Mapping) or not isinstance(kernels, Mapping):
            raise MarkovError(
                "Gaussian needs a dictionary from types to dimensions, and one from kernels to "
                "Normals."
            )
        for name, dim in spaces.items():
            if not isinstance(dim, Integral) or isinstance(dim, bool) or dim < 1:
                raise MarkovError(f"The space of {name!r} is {dim!r}. Give its dimension, as 1.")
        super().__init__({str(name): int(dim) for name, dim in spaces.items()}, kernels)
        self.check_definitions()

    @classmethod
    def inferring(
        cls, spaces: Mapping[str, Any], kernels: Mapping[Box, Any], **options: Any
    ) -> Self:
        dims = {name: 1 for box in kernels for name in box.dom + box.cod}
        for box, value in kernels.items():
            if isinstance(value, Normal) and len(box.cod) == 1:
                dims[box.cod[0]] = len(value.mean)
        return cls(dims | dict(spaces), kernels, **options)

    def dims(self, types: Types) -> Dims:
        """The dimension of each type. The input of a soft intervention has its variable's."""
        spaces = self.spaces
        try:
            return tuple([spaces[t if t in spaces else self.regimes[t]] for t in types])
        except KeyError as error:
            raise MarkovError(
                f"Gaussian has no dimension for the type {error.args[0]!r}. Add it to its spaces, "
                f"which are {listing(spaces)}."
            ) from None

    def load(self, box: Box, value: Any) -> Normal:
        if not isinstance(value, Normal):
            raise MarkovError(
                f"Gaussian got {value!r} for the box {box_name(box)!r}. Give a Normal."
            )
        return value.checked(box, (self.dims(box.dom), self.dims(box.cod)))

    def check_definitions(self) -> None:
        for box in self.kernels:
            if box.source is None or box.kind == "closing":
                continue
            if any(b.source is None and b not in self.kernels for b in definitions(box.source)):
                continue
            joint = self.interpret(box.source)
            rebuilt = self.interpret(disintegrated(box))
            if joint.support is None and not rebuilt.isclose(joint, 1e-6):
                raise MarkovError(
                    f"The Normal of {box_name(box)} breaks its defining equation: with the "
                    f"marginal it does not give the joint back. Leave it out to have it computed."
                )

    def builtin(self, box: Box) -> Normal:
        if box.kind == "switch":
            raise MarkovError(
                f"The soft intervention {box.dom[0]!r} is no affine map. Query it at a value: a "
                f"number, or {IDLE!r} to leave {box.cod[0]!r} alone."
            )
        if box.kind != "closing":
            return super().builtin(box)
        dims = self.dims(box.dom), self.dims(box.cod)
        size = sum(dims[1])
        return Normal.from_factor(
            np.zeros((size, sum(dims[0]))), np.zeros(size), np.eye(size), dims
        )

    def contract(self, wiring: Wiring, kernels: Sequence[Normal]) -> Normal:
        steps = [(kernel, node.inputs, node.outputs) for node, kernel in zip(wiring.nodes, kernels)]
        return sum_over_paths(dict(enumerate(self.dims(wiring.dom))), steps, wiring.outputs)

    def condition(self, joint: Normal, box: Box) -> Normal:
        return conditioned(joint, box.given, box_name(box))

    def result(self, kernel: Normal, wiring: Wiring) -> Normal:
        return kernel.named(wiring.input_labels, wiring.output_labels).require_determined()

    def on_support(self, diagram: object) -> Normal:
        """One version of a diagram's kernel. Its `at` refuses the inputs where versions differ."""
        wiring = to_wiring(diagram)
        return self.interpret(wiring).named(wiring.input_labels, wiring.output_labels)

    def _settled(self, wiring: Wiring, inputs: Mapping[int, Any]) -> tuple[Wiring, dict[int, Any]]:
        """The wiring without its switches, and a number for each input. Idle ones are not read."""
        values = dict(inputs)
        for position, value in inputs.items():
            if is_idle(value) and wiring.dom[position] in self.regimes:
                values[position] = np.zeros(self.dims(wiring.dom)[position])
        return settle_switches(wiring, inputs), values

    def answer(self, query: Query) -> Callable[[Sequence[Any]], Normal]:
        outputs, inputs = [*query.outcomes, *query.conditions], tuple(query.inputs)
        parts, kernels = (
            needed(query.parts, inputs, outputs),
            cast("dict[Any, Normal]", self.kernels),
        )
        try:  # straight from the mechanisms, as building their wiring would take longer than this
            steps = [(kernels[box], reads, writes) for box, reads, writes in parts]
        except KeyError:
            steps = None
        if steps is None or query.translate or query.ports or not self.spaces.keys() >= {*inputs}:
            return super().answer(query)
        joint = sum_over_paths(dict(zip(inputs, self.dims(inputs))), steps, outputs)
        kernel = given_last(joint, inputs, query.outcomes, query.conditions)
        places = [*map(kernel.inputs.index, query.valued)]
        return lambda values: kernel.fixed(dict(zip(places, values))).require_determined()

    def posterior(
        self, wiring: Wiring, inputs: Mapping[int, Any], given: int, evidence: Mapping[int, Any]
    ) -> Normal:
        wiring, values = self._settled(wiring, inputs)
        values.update((len(wiring.dom) + position, value) for position, value in evidence.items())
        labels, cut = wiring.output_labels, len(wiring.cod) - given
        kernel = given_last(self.interpret(wiring), wiring.input_labels, labels[:cut], labels[cut:])
        return kernel.fixed(values).require_determined()

    def answer_each(self, query: Query, values: Sequence[Any]) -> list[Normal]:
        results: list[Normal] = []
        for start in range(0, len(query.outcomes), BATCH):
            batch = query.outcomes[start : start + BATCH]
            joint = self.answer(replace(query, outcomes=batch))(values)
            results += map(joint.marginal, range(len(batch)))
        return results

    def sample(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[Any]:
        wiring, values = self._settled(wiring, dict(enumerate(inputs)))
        rng, kernels = generator(seed), self.kernels_of(wiring)
        if any(kernel.support is not None for kernel in kernels):
            columns = list(self.on_support(wiring).sample(n, *values.values(), seed=rng))
        else:  # box by box, the cost follows the edges of a network rather than its covariance
            passed_on = self.on_support(wiring.select(range(len(wiring.dom))))
            wires = list(passed_on.sample(n, *values.values(), seed=rng))
            for node, kernel in zip(wiring.nodes, kernels):
                wires += kernel.draw(rng, n, *[wires[wire] for wire in node.inputs])
            columns = own_arrays(wires, wiring.outputs)
        idle = [wire for wire, value in enumerate(inputs) if is_idle(value)]
        return [np.full(n, IDLE) if w in idle else c for w, c in zip(wiring.outputs, columns)]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Gaussian)
            and self.spaces == other.spaces
            and self.kernels == other.kernels
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.kernels))

    def __repr__(self) -> str:
        return f"<Gaussian: {len(self.spaces)} spaces, {len(self.kernels)} kernels>"
