"""The Markov category of affine maps with Gaussian noise, whose covariance may be singular."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from markovcat.backends import affine
from markovcat.backends.normal import Dims, Normal
from markovcat.backends.paths import sum_over_paths
from markovcat.backends.protocol import Backend
from markovcat.backends.samples import generator
from markovcat.backends.support import Support
from markovcat.backends.switches import is_idle, settle_switches
from markovcat.errors import MarkovError
from markovcat.names import listing
from markovcat.syntax import to_wiring
from markovcat.wiring.calculus import after, named
from markovcat.wiring.core import IDLE, Box, Types, Wiring
from markovcat.wiring.netlist import Key, assemble, parts_of
from markovcat.wiring.printing import box_name


class Gaussian(Backend[Normal]):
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
        for name, dim in spaces.items():
            if not isinstance(dim, Integral) or isinstance(dim, bool) or dim < 0:
                raise MarkovError(f"The space of {name!r} is {dim!r}. Give its dimension, as 1.")
        super().__init__(spaces, kernels)
        for box, kernel in self.kernels.items():
            if box.source is not None:
                self._check_version(box, box.source, kernel)

    def dims(self, types: Types) -> Dims:
        """The dimension of each type."""
        try:
            return tuple(map(self.spaces.__getitem__, types))
        except KeyError as error:
            raise MarkovError(
                f"Gaussian has no dimension for the type {error.args[0]!r}. Add it to its spaces, "
                f"which are {listing(self.spaces)}."
            ) from None

    def load(self, box: Box, value: Any) -> Normal:
        if not isinstance(value, Normal):
            raise MarkovError(
                f"Gaussian got {value!r} for the box {box_name(box)!r}. Give a Normal."
            )
        return value.checked(box, (self.dims(box.dom), self.dims(box.cod)))

    def _check_version(self, box: Box, source: Wiring, kernel: Normal) -> None:
        """A `Normal` given for a conditional must satisfy its defining equation."""
        conditions = source.keep(range(len(box.cod), len(source.cod)))
        with_inputs = conditions.select([*conditions.outputs, *range(len(source.dom))])
        rebuilt = after(box.wiring, with_inputs).keep(range(len(source.cod)))
        if not self(rebuilt).isclose(self(source)):
            raise MarkovError(
                f"{kernel!r} is not a version of {box_name(box)}: with the marginal it does not "
                f"give the joint kernel back. Leave it out to have it computed."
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
        return sum_over_paths(wiring, kernels, self.dims(wiring.dom))

    def condition(self, joint: Normal, box: Box) -> Normal:
        return conditioned(joint, box.given, box_name(box))

    def result(self, kernel: Normal, wiring: Wiring) -> Normal:
        return kernel.named(wiring.input_labels, wiring.output_labels).determined()

    def on_support(self, diagram: object) -> Normal:
        """One version of a diagram's kernel. Its `at` refuses the inputs where versions differ."""
        wiring = to_wiring(diagram)
        return self.interpret(wiring).named(wiring.input_labels, wiring.output_labels)

    def _at(self, wiring: Wiring, inputs: Mapping[int, Any]) -> tuple[Wiring, dict[int, Any]]:
        """The wiring with its soft interventions settled, and the values that it still reads."""
        settled = settle_switches(wiring, inputs)
        if settled is wiring:
            return wiring, dict(inputs)
        idle = {i for i, value in inputs.items() if is_idle(value) and i not in settled.read}
        left = [i for i in range(len(wiring.dom)) if i not in idle]
        values = {place: inputs[i] for place, i in enumerate(left) if i in inputs}
        return _without_inputs(settled, left), values

    def posterior(
        self, wiring: Wiring, inputs: Mapping[int, Any], given: int, evidence: Mapping[int, Any]
    ) -> Normal:
        wiring, values = self._at(wiring, inputs)
        kernel = self.on_support(wiring)
        if values:
            kernel = kernel.fixed(values)
        if not given:
            return kernel.determined()
        outputs, conditions = kernel.outputs[:-given], kernel.outputs[-given:]
        cause = f"P({', '.join(outputs)} | {', '.join(conditions)})"
        result = conditioned(kernel, given, cause).named(conditions + kernel.inputs, outputs)
        result = result.fixed(evidence)
        return _inputs_rotated(result, given - len(evidence)).determined()

    def sample(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[Any]:
        wiring, values = self._at(wiring, dict(enumerate(inputs)))
        kernels = [self.kernels.get(node.box) for node in wiring.nodes]
        total = [kernel for kernel in kernels if kernel is not None and kernel.support is None]
        if len(total) < len(kernels):
            return list(self.on_support(wiring).sample(n, *values.values(), seed=seed))
        # Box by box, the cost follows the edges of a network rather than its covariance.
        rng, passed_on = generator(seed), self(wiring.select(range(len(wiring.dom))))
        wires = list(passed_on.sample(n, *values.values(), seed=rng))
        for node, kernel in zip(wiring.nodes, total):
            wires += kernel.draw(rng, n, *[wires[wire] for wire in node.inputs])
        return [wires[wire].copy() for wire in wiring.outputs]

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


def conditioned(joint: Normal, given: int, cause: str) -> Normal:
    """`joint` given its last `given` outputs, which it reads before its inputs."""
    kept = len(joint.output_dims) - given
    cut = sum(joint.output_dims[:kept])
    slope, factor, rows = affine.condition(joint.matrix, joint.mean, joint.factor, cut)
    support = None
    if len(rows) or joint.support is not None:
        affects, causes = np.ones((cut, len(rows)), bool), (cause,) * len(rows)
        if (old := joint.support) is not None:
            rows = np.vstack([np.pad(old.rows, ((0, 0), (len(joint.mean) - cut, 0))), rows])
            affects = np.hstack([old.affects[:cut] | old.affects[cut:].any(axis=0), affects])
            causes = old.causes + causes
        support = Support(rows, affects, causes).reduced()
    dims = joint.output_dims[kept:] + joint.input_dims, joint.output_dims[:kept]
    return Normal.from_factor(slope[:, :-1], slope[:, -1], factor, dims, support)


def _inputs_rotated(kernel: Normal, count: int) -> Normal:
    """The same kernel with its first `count` inputs last."""
    if count in (0, len(kernel.inputs)):
        return kernel
    shift, dims, support = sum(kernel.input_dims[:count]), kernel.input_dims, kernel.support
    order = np.roll(np.arange(sum(dims)), -shift)
    if support is not None:
        support = support._replace(rows=support.rows[:, [*order, -1]])
    ports = dims[count:] + dims[:count], kernel.output_dims
    rotated = Normal.from_factor(
        kernel.matrix[:, order], kernel.mean, kernel.factor, ports, support
    )
    return rotated.named(kernel.inputs[count:] + kernel.inputs[:count], kernel.outputs)


def _without_inputs(wiring: Wiring, kept: Sequence[int]) -> Wiring:
    """The wiring with only the inputs at `kept`. It must not read the others."""
    labels: dict[Key, str] = dict(enumerate(wiring.labels))
    short = assemble({i: wiring.dom[i] for i in kept}, parts_of(wiring), wiring.outputs, labels)
    return named(short, outputs=wiring.output_labels)
