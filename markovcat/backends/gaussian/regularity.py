"""Independence, absolute continuity, positivity and completeness of Gaussian kernels."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovcat.backends.findings import Dependence, Finding, decided
from markovcat.backends.gaussian import affine
from markovcat.backends.gaussian.affine_support import equation
from markovcat.backends.gaussian.conditioning import conditioned
from markovcat.backends.gaussian.normal import Normal, coordinate_names
from markovcat.backends.protocol import Backend
from markovcat.wiring.core import Box, Wires, Wiring

UNCORRELATED = 1e-9


@dataclass(frozen=True)
class Correlation:
    """Two coordinates that stay correlated given the condition. `second` may be an input."""

    first: str
    second: str
    partial_correlation: float

    def __str__(self) -> str:
        value = f"{self.partial_correlation:.3g}"
        return f"{self.first} and {self.second} have partial correlation {value}"


def _outside(span: affine.Array, vectors: affine.Array) -> affine.Array:
    """What is left of the columns of `vectors` along each direction that `span` lacks."""
    table = np.hstack([span, vectors])
    solved = affine.row_reduce(table, *span.shape)[0]
    return np.delete(table[:, span.shape[1] :], solved, axis=0)


class GaussianRegularity(Backend[Normal]):
    """A Gaussian is equivalent to Lebesgue measure on its affine support."""

    @abstractmethod
    def result(self, kernel: Normal, wiring: Wiring) -> Normal: ...

    def dependence(self, wiring: Wiring, x: Wires, y: Wires, z: Wires) -> Dependence:
        """Affine maps that agree almost everywhere agree, so the inputs may be taken for noise."""
        others = (*range(len(wiring.dom)), *y)
        kernel = self(wiring.select(x + others + z))
        std = kernel.std
        strength = (np.abs(kernel.matrix[std > 0]) / std[std > 0, None]).max(axis=0, initial=0)
        factor = np.hstack([kernel.matrix / np.where(strength, strength, 1), kernel.factor])
        dims = (), kernel.output_dims
        state = Normal.from_factor(factor[:, :0], kernel.mean, factor, dims, None, kernel.blurred)
        residual = conditioned(state, len(z), "Q")
        cut, spread = sum(kernel.output_dims[: len(x)]), residual.std
        unit = residual.factor / np.where(spread, spread, 1)[:, None]
        correlations, violation = unit[:cut] @ unit[cut:].T, None
        if (np.abs(correlations) > UNCORRELATED).any():
            i, j = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
            names = coordinate_names(kernel.outputs, kernel.output_dims)
            violation = Correlation(names[i], names[cut + j], float(correlations[i, j]))
        residual.support = None  # off the support of z, any version is a witness
        return Dependence(violation, lambda: residual.marginal(range(len(x))))

    def dominated(self, q: Wiring, p: Wiring) -> Finding:
        below, above = self(q), self(p)
        why = (
            "the support on the left lies in that on the right, which is enough for affine kernels"
        )
        return self._range_test(below, above, why)

    def absolutely_continuous(self, q: Wiring, p: Wiring) -> Finding:
        below, above = self(q), self(p)
        why = "the two have the same affine support"
        thick = affine.rank(below.factor) >= affine.rank(above.factor)
        return self._range_test(below, above, why) & decided(
            thick, why, "the left side lies in a subspace that is null for the right side"
        )

    def _range_test(self, q: Normal, p: Normal, why: str) -> Finding:
        ours, theirs = (np.column_stack([kernel.matrix, kernel.mean]) for kernel in (q, p))
        gap = (ours - theirs) * (np.abs(ours - theirs) > affine.CANCELLED * np.abs(ours))
        left = _outside(p.factor, np.hstack([q.factor, gap]))
        noise, shift = np.split(left, [q.factor.shape[1]], axis=1)
        if noise.any():
            return Finding("fails", "the left side varies in a direction where the right does not")
        shift = shift[shift.any(axis=1)]
        if not shift[:, :-1].any(axis=1).all():
            return Finding("fails", "the supports of the two sides do not meet")
        names = coordinate_names(q.inputs, q.input_dims)
        needed = " and ".join(equation(row, names) for row in shift)
        return decided(not needed, why, f"the left side is off the right's support unless {needed}")

    def has_positive_density(self, kernel: Wiring) -> Finding:
        normal = self(kernel)
        rank = f"the covariance has rank {affine.rank(normal.factor)} of {len(normal.mean)}"
        return decided(normal.is_positive, "the covariance is positive definite", rank)

    def continuous(self, kernel: Wiring) -> Finding:
        self.interpret(kernel)
        return Finding("holds", "an affine kernel is continuous")

    def is_function(self, box: Box, run: Wiring | None, inputs: Mapping[int, Any]) -> bool:
        return not self(box).factor.any()

    def complete(self, kernel: Wiring) -> Finding:
        normal = self(kernel)
        return decided(
            not _outside(normal.matrix, normal.factor).any(),
            "the inputs move the mean in every direction in which there is noise",
            "some combination of the outputs is random, with a law that no input changes",
        )
