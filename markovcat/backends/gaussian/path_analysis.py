"""The Gaussian kernel of a network, by Wright's rule: an effect is a sum over paths.

Effects are summed backwards from the outputs, so the cost is that of the edges times the outputs,
and the covariance of the whole network is never formed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import cached_property, partial
from math import isfinite
from typing import NamedTuple

import numpy as np

from markovcat import memory
from markovcat.backends.gaussian import affine
from markovcat.backends.gaussian.affine import Array
from markovcat.backends.gaussian.affine_support import AffineSupport
from markovcat.backends.gaussian.normal import Normal
from markovcat.errors import MarkovError
from markovcat.wiring.netlist import Key

EFFECT_BYTES = 5 * 8  # with the working copies
DECIMAL_BYTES = 200
LARGE = 100  # a coefficient, mean or deviation
SMALL = 100  # up to this many coordinates, one dense solve beats a loop over them

PlacedNormal = tuple[Normal, Iterable[Key], Iterable[Key]]


class _Partial(NamedTuple):
    """A kernel that is determined only on `support`, with the coordinates on its two sides."""

    support: AffineSupport
    reads: list[int]
    writes: slice


class _Network:
    """Kernels laid out on numbered coordinates, the inputs first and then in running order."""

    def __init__(self, inputs: Mapping[Key, int], steps: Iterable[PlacedNormal]) -> None:
        ports: dict[Key, range] = {}
        size = 0
        for key, dim in inputs.items():
            ports[key], size = range(size, size + dim), size + dim
        self.ports, self.inputs, means = ports, size, [0.0] * size
        readers: list[int] = []
        sources: list[int] = []
        weights: list[float] = []
        self.noisy: list[int] = []  # the kernels with one coordinate, and their noise's scale
        self.scales: list[float] = []
        self.blocks: list[tuple[slice, Array]] = []
        self.partial: list[_Partial] = []
        self.kernels: list[tuple[Normal, list[int]]] = []  # with the coordinates that each reads
        self.blurred, self.has_conditionals = False, False
        for kernel, keys, writes in steps:
            start, factor = size, kernel.factor
            reads: list[int] = []
            for key in keys:
                reads += ports[key]
            for key, dim in zip(writes, kernel.output_dims):
                ports[key] = range(size, size := size + dim)
            self.kernels.append((kernel, reads))
            means += kernel.mean.tolist()
            if reads:
                for reader, row in enumerate(kernel.matrix.tolist(), start):
                    readers += [reader] * len(row)
                    sources += reads
                    weights += row
            if factor.size == size - start == 1:
                self.noisy.append(start)
                self.scales.append(factor.item())
            elif factor.size:
                self.blocks.append((slice(start, size), factor))
            if kernel.blurred:
                self.blurred = True
            if kernel.errors is not None:
                self.has_conditionals = True
            if kernel.support is not None:
                self.partial.append(_Partial(kernel.support, reads, slice(start, size)))
        self.size, self.means = size, means
        self.readers, self.sources, self.weights = readers, sources, weights

    @cached_property
    def edges(self) -> list[tuple[list[int], list[float]]]:
        """The readers of each coordinate, and their weights."""
        edges = [(list[int](), list[float]()) for _ in range(self.size)]
        for source, reader, weight in zip(self.sources, self.readers, self.weights):
            if weight:
                edges[source][0].append(reader)
                edges[source][1].append(weight)
        return edges

    def propagated(self, direct: Array) -> tuple[Array, Array | None]:
        """The total effect of each coordinate: its direct one, and those of its readers.

        Terms that cancel are set to zero. If any nearly do, it also gives a bound on the errors.
        """
        size = self.size
        pairs = zip(self.sources, self.readers)
        if size <= SMALL and len({*(cells := [a * size + b for a, b in pairs])}) == len(cells):
            coefficients = np.zeros((size, size))
            coefficients.put(cells, self.weights)
            system = -coefficients
            system.ravel()[:: size + 1] = 1
            effects: Array = np.asarray(np.linalg.solve(system, direct), float)
            sizes = np.abs(effects)
            if not np.count_nonzero(sizes < np.abs(coefficients) @ sizes * affine.SHAKY):
                return effects, None
        effects, seeded, doubt = direct.copy(), set(direct.nonzero()[0].tolist()), None
        for coordinate in reversed(range(size)):
            rows, factors = self.edges[coordinate]
            if rows and coordinate in seeded:
                rows, factors = [*rows, coordinate], [*factors, 1.0]
            if rows and doubt is not None:
                doubt[coordinate] = np.abs(factors) @ doubt[rows]
            if len(rows) == 1:
                np.multiply(effects[rows[0]], factors[0], out=effects[coordinate])
            elif rows:
                weights, later = np.array(factors), effects.take(rows, axis=0)
                total, terms = weights @ later, np.abs(weights) @ np.abs(later)
                if np.count_nonzero(shaky := np.abs(total) < affine.SHAKY * terms):
                    cancelled = np.abs(total) < affine.CANCELLED * terms
                    doubt = np.zeros_like(effects) if doubt is None else doubt
                    doubt[coordinate] += cancelled * np.abs(total) + shaky * affine.EPSILON * terms
                    total[cancelled] = 0
                effects[coordinate] = total
        return effects, doubt

    def exactly(self, direct: Array) -> tuple[list[Fraction], Fraction]:
        """The effects on one output, and its mean, in fractions of the numbers as they were typed.

        A sum is set to zero only if it is within the rounding of a number that a user computed.
        """
        effects, rounded = [Fraction(seed) for seed in direct.tolist()], set[int]()

        def summed(coordinate: int, rows: Iterable[int], weights: Iterable[float]) -> Fraction:
            terms = []
            for row, weight in zip(rows, weights):
                if weight and effects[row]:
                    terms.append(Fraction(repr(weight)) * effects[row])
                    if row in rounded or not affine.is_short(weight):
                        rounded.add(coordinate)
            total = sum(terms, Fraction())
            noise = Fraction(affine.COMPUTED) * sum(map(abs, terms)) * (coordinate in rounded)
            return total * (abs(total) > noise)

        for coordinate in reversed(range(self.size)):
            effects[coordinate] += summed(coordinate, *self.edges[coordinate])
        return effects, summed(-1, range(self.size), self.means)

    def decimals(self, outputs: list[int]) -> affine.Decimals:
        """`Normal.moments` of some coordinates in decimals, by substituting each kernel's."""
        parts = [(kernel.decimals, reads) for kernel, reads in self.kernels]
        width = sum(moments.shape[1] - len(reads) - 1 for moments, reads in parts)
        memory.require(self.size * width * DECIMAL_BYTES, "Long decimals", affine.UNRESOLVED)
        rows, row, column = np.zeros((self.size, width + self.inputs + 1), object), self.inputs, 0
        rows[:row, width:-1] = np.eye(row, dtype=int)
        for moments, reads in parts:
            factor, matrix, mean = np.split(moments, [-len(reads) - 1, -1], axis=1)
            made = rows[row : (row := row + len(moments))]
            used = np.flatnonzero((rows[reads] != 0).any(axis=0))
            made[:, used] = matrix @ rows[reads][:, used]
            made[:, column : (column := column + factor.shape[1])] = factor
            made[:, -1:] += mean
        return np.asarray(rows[outputs] + Decimal())

    def moments(self, direct: Array, count: int) -> tuple[Array, Array, Array, Array]:
        """The effects, the means, the sizes of their terms and the noise. `count` are outputs."""
        (effects, doubt), means = self.propagated(direct), np.array(self.means)
        mean, terms = means @ effects, np.abs(means) @ np.abs(effects)
        noise = self.noise(effects)
        if not isfinite(np.vdot(terms, terms) + np.vdot(noise, noise)):
            raise MarkovError("The moments overflow floating point. Rescale the variables.")
        shaky = np.abs(mean) < affine.SHAKY * terms
        if doubt is None and not np.count_nonzero(shaky):
            return effects, mean, terms, noise
        cancelled = np.abs(mean) < affine.ROUNDING * terms
        doubt = np.zeros_like(effects) if doubt is None else doubt
        hidden = np.abs(means) @ doubt + cancelled * np.abs(mean) + shaky * affine.EPSILON * terms
        mean[cancelled] = 0
        if all(kernel.typed for kernel, _ in self.kernels):
            for column in np.flatnonzero(shaky | doubt.any(axis=0)):
                effects[:, column], mean[column] = self.exactly(direct[:, column])
            return effects, mean, terms, self.noise(effects)
        spreads = [np.linalg.norm(part, axis=1) for part in (noise, self.noise(doubt))]
        slopes = effects[: self.inputs], doubt[: self.inputs]
        for values, errors in (spreads, slopes, (mean, hidden)):
            if not affine.is_precise(values[..., :count], errors[..., :count]):
                raise MarkovError(affine.UNRESOLVED)
        return effects, mean, terms, noise

    def magnifies_errors(self, effects: Array) -> bool:
        """Whether it has a conditional, and a number so large that its rounding might show."""
        if not self.has_conditionals:
            return False
        numbers = np.array(self.weights + self.means + self.scales)
        arrays = [effects, numbers, *(factor for _, factor in self.blocks)]
        return any(np.abs(array).max(initial=0) > LARGE for array in arrays)

    def inherited_errors(self, effects: Array) -> Array:
        """How far the rounding in conditionals may move each output's slopes, mean and spread.

        A coefficient's error counts for the size of what it reads, and for its effect later on.
        """
        sizes, errors = np.zeros((2, self.size, 3))
        sizes[: self.inputs, 0], row = 1, self.inputs
        for kernel, reads in self.kernels:
            made = slice(row, row := row + len(kernel.mean))
            own = np.column_stack([np.zeros_like(kernel.mean), kernel.mean, kernel.std])
            sizes[made] = np.sqrt(kernel.matrix**2 @ sizes[reads] ** 2 + own**2)
            if kernel.errors is not None:
                errors[made] = kernel.errors @ np.vstack([sizes[reads], [0, 1, 0]])
        return np.asarray(np.abs(effects).T @ errors)

    def noise(self, effects: Array) -> Array:
        """The effect of each standard normal that some kernel draws."""
        scalars: Array = effects.take(self.noisy, axis=0).T * self.scales
        if not self.blocks:
            return scalars
        blocks = [affine.product(effects[writes].T, factor) for writes, factor in self.blocks]
        hidden = np.zeros(len(scalars))
        if self.blurred:
            for block, (writes, factor) in zip(blocks, self.blocks):
                floors = affine.RESOLUTION * np.abs(effects[writes].T) @ np.abs(factor).max(axis=1)
                faint = np.abs(block).max(axis=1) <= floors
                block[faint] = 0
                hidden += (faint * floors) ** 2
        noise = np.concatenate([scalars, *blocks], axis=1)
        variances = (noise * noise).sum(axis=1)
        if ((variances > 0) & (hidden > affine.TOLERATED * variances)).any():
            raise MarkovError(
                "A variance rests on the last digits of a nearly singular covariance, which "
                "floats do not hold. Give the faint noise a kernel of its own."
            )
        return noise


def sum_over_paths(
    inputs: Mapping[Key, int], steps: Iterable[PlacedNormal], outputs: Sequence[Key]
) -> Normal:
    """The kernel of some steps, each with the wires that it reads and writes, in running order.

    `inputs` gives the dimension of each input wire.
    """
    network = _Network(inputs, steps)
    ports, parts, cut = [network.ports[key] for key in outputs], network.partial, network.inputs
    made = [coordinate for port in ports for coordinate in port]
    # The constraints of the conditionals are carried along as further outputs.
    constants = [value for part in parts for value in part.support.rows[:, -1]]
    count = column = len(made)
    memory.require(
        network.size * (count + len(constants)) * EFFECT_BYTES,
        f"The effects of {network.size:,} coordinates on {count:,} outputs",
        "Ask for fewer outputs, or for marginals.",
    )
    direct = np.zeros((network.size, count + len(constants)))
    for position, coordinate in enumerate(made):
        direct[coordinate, position] = 1
    for support, reads, _ in parts:
        distinct, columns = list(dict.fromkeys(reads)), slice(column, column + len(support.rows))
        places = np.equal.outer(distinct, reads).astype(float)
        direct[distinct, columns] = affine.product(places, support.rows[:, :-1].T)
        column = columns.stop
    with np.errstate(over="ignore", invalid="ignore"):
        effects, mean, terms, noise = network.moments(direct, count)
    combined = None
    if parts:
        mean[count:] += constants
        mean[count:] *= np.abs(mean[count:]) > affine.CANCELLED * terms[count:]
        rows = np.column_stack([effects[:cut, count:].T, mean[count:]])
        rows[noise[count:].any(axis=1)] = np.eye(1, cut + 1, cut)  # these fail almost surely
        combined = _inherited(parts, effects, rows, count)
    dims = tuple(inputs.values()), tuple(map(len, ports))
    normal = Normal.from_factor(
        effects[:cut, :count].T, mean[:count], noise[:count], dims, combined, network.blurred
    )
    normal.unrounded = partial(network.decimals, made)
    if network.magnifies_errors(effects):
        _mend(normal, network.inherited_errors(effects[:, :count]))
    return normal


def _mend(normal: Normal, errors: Array) -> None:
    """Redo a result in decimals if its slopes, mean or spread may be off by `errors` that show."""
    slopes = np.abs(normal.matrix).min(axis=1, initial=np.inf)
    shares = errors / np.maximum(np.column_stack([slopes, np.abs(normal.mean), normal.std]), 1)
    if (worn := float(shares.max(initial=0))) <= affine.TOLERATED:
        normal.worn = worn
        return
    with localcontext(Context(prec=affine.DIGITS)):
        moments = normal.decimals.astype(float)
    moments[np.abs(moments) < 1e-100 * np.abs(moments).max()] = 0  # what cancels even in decimals
    normal.factor, normal.matrix, mean = np.split(moments, [-normal.matrix.shape[1] - 1, -1], 1)
    normal.mean = mean.ravel()


def _inherited(
    partial: Sequence[_Partial], effects: Array, rows: Array, count: int
) -> AffineSupport | None:
    """Which outputs rest on which constraints, be it through the test of a later constraint."""
    affects = np.hstack([(effects[writes] != 0).T @ own.affects for own, _, writes in partial])
    for j in reversed(range(len(rows))):
        affects[:count] |= affects[:count, j, None] & affects[count + j]
    causes = tuple(cause for part in partial for cause in part.support.causes)
    return AffineSupport(rows, affects[:count], causes).reduced()
