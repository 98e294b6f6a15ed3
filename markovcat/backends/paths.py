"""The Gaussian kernel of a wiring, by Wright's rule: an effect is a sum over paths.

Effects are summed backwards from the outputs, so the cost is that of the edges times the outputs,
and the covariance of the whole network is never formed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovcat.backends import affine
from markovcat.backends.affine import Array
from markovcat.backends.normal import Dims, Normal, spans
from markovcat.backends.support import Support
from markovcat.errors import MarkovError, TooLargeError
from markovcat.wiring.core import Wiring

MAX_EFFECTS = 1 << 26


class _Placed(NamedTuple):
    """An occurrence of a kernel, with the coordinates that it reads and those that it writes."""

    kernel: Normal
    reads: list[int]
    writes: slice


def sum_over_paths(wiring: Wiring, kernels: Sequence[Normal], input_dims: Dims) -> Normal:
    """The kernel of `wiring`, given that of each occurrence."""
    ports, inputs = spans(input_dims), sum(input_dims)
    placed, size = [], inputs
    for node, kernel in zip(wiring.nodes, kernels):
        start = size
        for dim in kernel.output_dims:
            ports.append(range(size, size + dim))
            size += dim
        reads = [coordinate for wire in node.inputs for coordinate in ports[wire]]
        placed.append(_Placed(kernel, reads, slice(start, size)))
    outputs = [coordinate for wire in wiring.outputs for coordinate in ports[wire]]
    count = len(outputs)

    # The constraints of the conditionals are carried along as further outputs.
    partial = [(part, part.kernel.support) for part in placed if part.kernel.support is not None]
    constants = [value for _, support in partial for value in support.rows[:, -1]]
    if size * (count + len(constants)) > MAX_EFFECTS:
        raise TooLargeError(
            f"The effects of {size:,} coordinates on {count:,} outputs are more than the limit of "
            f"{MAX_EFFECTS:,} numbers. Ask for fewer outputs, or for marginals."
        )
    effects = np.zeros((size, count + len(constants)))
    effects[outputs, range(count)] = 1
    column = count
    for part, support in partial:
        own = effects[:, column : column + len(support.rows)]
        own[list(dict.fromkeys(part.reads))] = _merged(support.rows[:, :-1], part.reads).T
        column += len(support.rows)
    with np.errstate(over="ignore", invalid="ignore"):
        _propagate(effects, placed)
        means = np.concatenate([np.zeros(inputs), *[kernel.mean for kernel in kernels]])
        mean, terms = means @ effects, np.abs(means) @ np.abs(effects)
        noise = _noise(effects, placed)
        if not np.isfinite(terms + (noise * noise).sum(axis=1) + effects.sum(axis=0)).all():
            raise MarkovError("The moments overflow floating point. Rescale the variables.")
    mean[np.abs(mean) <= affine.ROUNDING * terms] = 0

    combined = None
    if partial:
        mean[count:] += constants
        mean[count:] *= np.abs(mean[count:]) > affine.CANCELLED * terms[count:]
        rows = np.column_stack([effects[:inputs, count:].T, mean[count:]])
        rows[noise[count:].any(axis=1)] = np.eye(1, inputs + 1, inputs)  # fails almost surely
        combined = _inherited(partial, effects, rows, count)
    dims = input_dims, tuple(len(ports[wire]) for wire in wiring.outputs)
    return Normal.from_factor(
        effects[:inputs, :count].T, mean[:count], noise[:count], dims, combined
    )


def _merged(matrix: Array, reads: list[int]) -> Array:
    """`matrix` with one column for each distinct coordinate of `reads`."""
    distinct = list(dict.fromkeys(reads))
    if len(distinct) == len(reads):
        return matrix
    return affine.product(matrix, np.equal.outer(reads, distinct).astype(float))


def _propagate(effects: Array, placed: Sequence[_Placed]) -> None:
    """Add to the effect of each coordinate those of its readers, the last coordinate first."""
    readers: list[list[int]] = [[] for _ in effects]
    weights: list[list[float]] = [[] for _ in effects]
    for kernel, reads, writes in placed:
        for reader, row in enumerate(kernel.matrix.tolist(), writes.start):
            for coordinate, weight in zip(reads, row):
                if weight:
                    readers[coordinate].append(reader)
                    weights[coordinate].append(weight)
    seeded = set(effects.nonzero()[0].tolist())
    for coordinate in range(len(effects) - 1, -1, -1):
        rows, factors = readers[coordinate], weights[coordinate]
        if rows and coordinate in seeded:
            rows, factors = [*rows, coordinate], [*factors, 1.0]
        if len(rows) == 1:
            np.multiply(effects[rows[0]], factors[0], out=effects[coordinate])
        elif rows:
            effects[coordinate] = affine.product(np.array(factors), effects.take(rows, axis=0))


def _noise(effects: Array, placed: Sequence[_Placed]) -> Array:
    """The effect of each standard normal that some kernel draws."""
    scalar = [part for part in placed if part.kernel.factor.shape == (1, 1)]
    scales = [part.kernel.factor.item() for part in scalar]
    blocks = [effects.take([part.writes.start for part in scalar], axis=0).T * scales]
    for kernel, _, writes in placed:
        if kernel.factor.shape != (1, 1):
            blocks.append(affine.product(effects[writes].T, kernel.factor))
    return np.concatenate(blocks, axis=1)


def _inherited(
    partial: Sequence[tuple[_Placed, Support]], effects: Array, rows: Array, count: int
) -> Support | None:
    """Which outputs rest on which constraints, be it through the test of a later constraint."""
    affects = np.hstack([(effects[part.writes] != 0).T @ own.affects for part, own in partial])
    for j in reversed(range(len(rows))):
        affects[:count] |= affects[:count, j, None] & affects[count + j]
    causes = tuple(cause for _, own in partial for cause in own.causes)
    return Support(rows, affects[:count], causes).reduced()
