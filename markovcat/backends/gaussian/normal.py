"""`Normal`: an affine kernel with Gaussian noise, as users give it and as they get it back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from markovcat import drawing
from markovcat.backends.gaussian import affine
from markovcat.backends.gaussian.affine import Array
from markovcat.backends.gaussian.affine_support import AffineSupport, linear_text
from markovcat.backends.samples import Samples, check_count, generator, output_position
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.memory import require_draws
from markovcat.names import as_tuple, distinct, listing, unknown
from markovcat.notation.formulas import box_name
from markovcat.result import Result
from markovcat.wiring.core import Box

if TYPE_CHECKING:
    from markovcat.drawing import Figure

Dims = tuple[int, ...]


def numbers(value: Any, what: str) -> Array:
    """`value` as a new array of floats."""
    try:
        return np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise MarkovError(
            f"Cannot read {what} from {value!r}. Give real numbers, in rows of equal length."
        ) from error


def spans(dims: Sequence[int]) -> list[range]:
    """The coordinates of each port."""
    return [range(stop - dim, stop) for dim, stop in zip(dims, accumulate(dims))]


def coordinate_names(labels: Sequence[str], dims: Sequence[int]) -> list[str]:
    """A name for each coordinate: the label of a number, or `label[i]` in a vector."""
    return [
        label if dim == 1 else f"{label}[{i}]"
        for label, dim in zip(labels, dims)
        for i in range(dim)
    ]


class Normal(Result):
    """The kernel `t ↦ N(matrix @ t + mean, cov)`, where `cov` may be singular.

    Several inputs, or outputs, are stacked into one vector. What is left out is zero, so a state
    needs no `matrix` and a function no `cov`. A backend checks the numbers, naming the box.

    >>> Normal(matrix=[[2]], mean=[1], cov=[[4]]).at(3).mean
    array([7.])
    """

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    input_dims: Dims
    output_dims: Dims
    support: AffineSupport | None = None
    typed = False  # whether it was given as a covariance, which has half the digits of a factor
    blurred = False  # whether rounding in such a covariance may pass for faint noise
    unrounded: Callable[[], affine.Decimals] | None = None  # redoes an inner result in decimals
    errors: Array | None = None  # a bound on the rounding in a conditional's matrix and mean
    worn = 0.0  # the relative error of an inner result that was made from conditionals

    def __init__(self, matrix: Any = None, mean: Any = None, cov: Any = None) -> None:
        slope = np.atleast_2d(numbers([] if matrix is None else matrix, "a Normal's matrix"))
        shift = None if mean is None else np.atleast_1d(numbers(mean, "a Normal's mean"))
        spread = None if cov is None else np.atleast_2d(numbers(cov, "a Normal's cov"))
        size = len(next(part for part in (shift, spread, slope) if part is not None))
        self.matrix: Array = slope if slope.size else np.zeros((size, 0))
        self.mean: Array = np.zeros(size) if shift is None else shift
        self.cov = np.zeros((size, size)) if spread is None else spread
        self.output_dims, self.outputs, self.typed = (size,), ("y",), True
        self.input_dims, self.inputs = ((slope.shape[1],), ("x",)) if slope.size else ((), ())

    @classmethod
    def from_factor(
        cls,
        matrix: Array,
        mean: Array,
        factor: Array,
        dims: tuple[Dims, Dims],
        support: AffineSupport | None = None,
        blurred: bool = False,
    ) -> Normal:
        """The kernel with covariance `factor @ factor.T` and these input and output dimensions."""
        normal = object.__new__(cls)
        normal.matrix, normal.mean, normal.factor, normal.support = matrix, mean, factor, support
        (normal.input_dims, normal.output_dims), normal.blurred = dims, blurred
        normal.inputs, normal.outputs = ("x",) * len(dims[0]), ("y",) * len(dims[1])
        return normal

    def named(self, inputs: Sequence[str], outputs: Sequence[str]) -> Normal:
        """The same kernel, in arrays of its own, with these labels on its ports."""
        dims = self.input_dims, self.output_dims
        arrays = self.matrix + 0.0, self.mean + 0.0, self.factor + 0.0  # also turns -0 into 0
        normal = Normal.from_factor(*arrays, dims, self.support, self.blurred)
        normal.inputs, normal.outputs = tuple(inputs), tuple(outputs)
        return normal

    @cached_property
    def cov(self) -> Array:
        """The covariance of the noise."""
        return self.factor @ self.factor.T

    @cached_property
    def factor(self) -> Array:
        """A matrix whose product with its transpose is `cov`."""
        return self._checked_factor("a Normal")

    def checked(self, box: Box, dims: tuple[Dims, Dims]) -> Normal:
        """A copy to be the kernel of `box`, whose inputs and outputs have the dimensions `dims`."""
        owner, shape = f"the box {box_name(box)!r}", (sum(dims[1]), sum(dims[0]))
        factor = self._checked_factor(owner)
        if self.matrix.size and not box.dom:
            raise MarkovError(
                f"The first argument of Normal is a matrix of slopes, but {owner} has no inputs. "
                f"Name the others, as in Normal(mean=0, cov=1)."
            )
        if self.matrix.shape != shape:
            raise MarkovError(
                f"The matrix of {owner} has the shape {self.matrix.shape}, but its types need "
                f"{shape}. Give a row for each output coordinate and a column for each input one."
            )
        if box.deterministic and factor.any():
            raise MarkovError(
                f"The covariance of {owner} is not zero, but the box is deterministic. Give it a "
                f"covariance of zero, or drop deterministic=True."
            )
        kernel = Normal.from_factor(
            self.matrix, self.mean, factor, dims, self.support, self.blurred
        )
        kernel = kernel.named(box.input_labels, box.output_labels)
        kernel.cov = self.cov.copy()
        kernel.typed = self.typed
        if self.typed and len(factor) > 1 and factor.any() and affine.is_blurred(factor):
            exact = affine.exact_square_root(self.cov)
            kernel.factor, kernel.blurred = (factor, True) if exact is None else (exact, False)
        return kernel

    def _checked_factor(self, owner: str) -> Array:
        size = len(self.mean)
        shapes = self.matrix.shape, self.mean.shape, self.cov.shape
        if shapes != ((size, self.matrix.shape[1]), (size,), (size, size)):
            raise MarkovError(
                f"The matrix, mean and cov of {owner} have the shapes {listing(shapes)}. For m "
                f"input and n output coordinates, give (n, m), (n,) and (n, n)."
            )
        for part in ("matrix", "mean", "cov"):
            if not np.isfinite(getattr(self, part)).all():
                raise MarkovError(
                    f"The {part} of {owner} has a NaN or infinite entry. Give finite numbers."
                )
        factor = vars(self).get("factor")  # that of a result is more precise than its covariance
        if factor is None and (factor := affine.square_root(self.cov)) is None:
            raise MarkovError(
                f"The covariance of {owner} is not symmetric and positive semidefinite. Give "
                f"variances, not negative, on the diagonal and correlations that can occur."
            )
        return np.asarray(factor)

    @property
    def moments(self) -> Array:
        """The factor, the matrix and the mean, side by side."""
        return np.concatenate([self.factor, self.matrix, self.mean[:, None]], axis=1)

    @cached_property
    def decimals(self) -> affine.Decimals:
        """The `moments` as they were typed, or without the rounding of the steps that made them."""
        if self.unrounded:
            return self.unrounded()
        return np.array([[Decimal(repr(x)) for x in row] for row in self.moments.tolist()])

    @property
    def std(self) -> Array:
        """The standard deviation of each output coordinate."""
        return np.asarray(np.linalg.norm(self.factor, axis=1))

    @cached_property
    def is_positive(self) -> bool:
        """Whether `cov` is positive definite: there is a density, and it is nowhere zero."""
        return affine.rank(self.factor) == len(self.mean)

    def fixed(self, values: Mapping[int, Any]) -> Normal:
        """The kernel of the other inputs, when those at some positions have values."""
        point: list[float] = []
        free: list[int] = []
        left: list[int] = []
        for position, dim in enumerate(self.input_dims):
            if position in values:
                point += self._value(position, values[position])
            else:
                left.append(position)
                free += range(len(point), len(point) + dim)
                point += [0.0] * dim
        support = self.support
        if support is not None:
            constant = affine.product(support.rows, np.append(point, 1)[:, None])
            rows = np.concatenate([support.rows[:, :-1][:, free], constant], axis=1)
            support = support._replace(rows=rows).reduced()
        dims = tuple(self.input_dims[position] for position in left), self.output_dims
        matrix = self.matrix.take(free, axis=1) + 0.0 if free else self.matrix[:, :0]  # no -0
        mean, factor = self.mean + self.matrix @ point, self.factor + 0.0
        normal = Normal.from_factor(matrix, mean, factor, dims, support, self.blurred)
        normal.inputs, normal.outputs = tuple(self.inputs[i] for i in left), self.outputs
        return normal

    def _value(self, position: int, value: Any) -> list[float]:
        name, dim = self.inputs[position], self.input_dims[position]
        if dim == 1 and isinstance(value, float) and isfinite(value):
            return [value]
        vector = numbers(value, f"the value of {name!r}")
        if vector.ndim > 1 or vector.size != dim or not np.isfinite(vector).all():
            wanted = "one finite number" if dim == 1 else f"{dim} finite numbers"
            raise MarkovError(f"The value of {name!r} is {value!r}. Give {wanted}.")
        return list(vector.flat)

    @property
    def determined(self) -> bool:
        """Whether it is the same at every input, whatever the versions of the conditionals."""
        return self.support is None

    def require_determined(self) -> Normal:
        """Itself, or a `PositivityError` if it depends anywhere on the version of a conditional."""
        if self.support is not None:
            raise self.support.refusal(coordinate_names(self.inputs, self.input_dims))
        return self

    def at(self, *inputs: Any) -> Normal:
        """The distribution at one value for each input."""
        if len(inputs) != len(self.inputs):
            raise MarkovError(
                f"Got {len(inputs)} values, but the inputs are {listing(self.inputs)}. Give one "
                f"value for each."
            )
        return self.fixed(dict(enumerate(inputs))).require_determined()

    def marginal(self, keep: Any) -> Normal:
        """The kernel of some outputs, given by label or position."""
        kept = [output_position(self.outputs, port) for port in as_tuple(keep)]
        ports = spans(self.output_dims)
        rows = [row for position in kept for row in ports[position]]
        support = self.support
        if support is not None:
            support = support._replace(affects=support.affects[rows]).reduced()
        dims = self.input_dims, tuple(self.output_dims[position] for position in kept)
        arrays = self.matrix[rows], self.mean[rows], self.factor[rows]
        normal = Normal.from_factor(*arrays, dims, support, self.blurred)
        return normal.named(self.inputs, [self.outputs[position] for position in kept])

    def reordered(self, inputs: Sequence[str | int]) -> Normal:
        """The same kernel with its inputs in another order, given by label or position."""
        order = [self.inputs.index(port) if isinstance(port, str) else port for port in inputs]
        ports, support = spans(self.input_dims), self.support
        columns = [column for position in order for column in ports[position]]
        if support is not None:
            support = support._replace(rows=support.rows[:, [*columns, -1]])
        dims = tuple(self.input_dims[position] for position in order), self.output_dims
        normal = Normal.from_factor(
            self.matrix[:, columns], self.mean, self.factor, dims, support, self.blurred
        )
        return normal.named([self.inputs[position] for position in order], self.outputs)

    def _centres(self, n: int, inputs: Sequence[Any]) -> Array:
        if not self.matrix.size:
            return self.mean
        return np.asarray(_stacked(n, inputs) @ self.matrix.T + self.mean)

    def draw(self, rng: np.random.Generator, n: int, *inputs: Any) -> tuple[Array, ...]:
        """A draw of each output for each of the `n` rows of the inputs."""
        if self.factor.shape == (1, 1) and len(inputs) == self.matrix.size:  # numbers alone
            column = rng.normal(self.mean.item(), abs(self.factor.item()), n)
            for weight, values in zip(self.matrix.flat, inputs):
                column += weight * np.asarray(values, float).reshape(n)
            return (column,)
        points = rng.standard_normal((n, self.factor.shape[1])) @ self.factor.T
        points += self._centres(n, inputs)
        return tuple(
            points[:, span.start] if len(span) == 1 else points[:, span.start : span.stop]
            for span in spans(self.output_dims)
        )

    def log_densities(self, n: int, outputs: Sequence[Any], inputs: Sequence[Any]) -> Array:
        """The log density at each of the `n` rows of the outputs and inputs."""
        if not self.is_positive:
            raise MarkovError(
                f"The covariance of {listing(self.outputs)} is singular, so there is no density "
                f"with respect to Lebesgue measure. Take a marginal that has one."
            )
        scores = (_stacked(n, outputs) - self._centres(n, inputs)) @ self._whitening
        return np.asarray(self.log_peak - 0.5 * np.einsum("ij,ij->i", scores, scores))

    @cached_property
    def _whitening(self) -> Array:
        return np.asarray(np.linalg.inv(np.linalg.qr(self.factor.T, mode="r")), float)

    @cached_property
    def log_peak(self) -> float:
        """The log density at the mean, if there is a density."""
        return float(np.log(np.abs(self._whitening.diagonal()) / np.sqrt(2 * np.pi)).sum())

    def density(self, points: ArrayLike, *inputs: ArrayLike) -> Array:
        """The Lebesgue density (Definition 1.3) at a point, or at each of an array of points."""
        where, size = numbers(points, "the points"), len(self.mean)
        if size != 1 and where.shape[-1:] != (size,):
            raise MarkovError(f"Points of shape {where.shape} need a last axis of length {size}.")
        shape = where.shape if size == 1 else where.shape[:-1]
        logs = self.at(*inputs).log_densities(int(np.prod(shape)), [where], ())
        return np.exp(logs).reshape(shape)[()]

    def sample(self, n: int, *inputs: Any, seed: Any = None) -> Samples:
        """An array of `n` draws for each output, at one value for each input."""
        require_draws(check_count(n), len(self.mean) + self.factor.shape[1])
        return Samples(self.at(*inputs).draw(generator(seed), int(n)), self.outputs)

    def plot(self, *inputs: Any, path: PathLike | None = None) -> Figure:
        """The density of each output coordinate, at the inputs given or else at all 0 and all 1."""
        inputs, path = drawing.trailing_path(inputs, path)
        if inputs or not self.inputs:
            states = {"": self.at(*inputs)}
        else:
            states = {}
            for value in (0, 1):
                where = ", ".join(f"{name} = {value}" for name in self.inputs)
                states[f" at {where}"] = self.at(*(np.full(dim, value) for dim in self.input_dims))
        names, scores = coordinate_names(self.outputs, self.output_dims), np.linspace(-4, 4, 201)
        bell, curves = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi), dict[str, Any]()
        top = bell.max() / self.std[self.std > 0].min(initial=1)
        for where, state in states.items():
            for name, mean, std in zip(distinct(names), state.mean, state.std):
                if std:
                    curves[name + where] = mean + std * scores, bell / std
                else:
                    curves[f"{name}{where} (point mass)"] = [mean, mean], [0, top]
        values = ", ".join(f"{name} = {value}" for name, value in zip(self.inputs, inputs))
        title = ", ".join(self.outputs) + (f" at {values}" if values else "")
        return drawing.density_figure(title, curves).saved_to(path)

    def isclose(self, other: Normal, tolerance: float = 1e-9) -> bool:
        """Whether two kernels agree, each output coordinate to `tolerance` of its own scale."""
        if self.matrix.shape != other.matrix.shape:
            return False
        ours, theirs = (np.column_stack([k.matrix, k.mean]) for k in (self, other))
        std = np.maximum(self.std, other.std)[:, None]
        scale = std + np.maximum(np.abs(ours), np.abs(theirs))
        return bool(
            (
                np.abs(ours - theirs)
                <= tolerance * np.where(std, scale, scale.max(axis=1)[:, None])
            ).all()
            and (np.abs(self.cov - other.cov) <= tolerance * std * std.T).all()
        )

    def __eq__(self, other: object) -> bool:
        """Equal up to rounding, as for tables. Labels are ignored, as for diagrams."""
        return isinstance(other, Normal) and self.isclose(other)

    def __hash__(self) -> int:
        return hash(self.matrix.shape)

    def asking(self, values: Mapping[str, Any]) -> Normal:
        """The kernel of the other inputs, when those named have these values."""
        for name in values:
            if name in self.outputs:
                raise MarkovError(
                    f"{name!r} is continuous, so one value of it has no probability. Ask for its "
                    f"distribution, without the value."
                )
            if name not in self.inputs:
                raise unknown("input", name, self.inputs)
        places = {self.inputs.index(name): value for name, value in values.items()}
        return self.fixed(places).require_determined()

    def expectation(self, values: Mapping[str, Any] | None = None) -> float:
        """The mean of the only output, at a value for each input."""
        mean = self.asking(values or {}).at().mean
        if mean.size != 1:
            raise MarkovError(f"The mean of {listing(self.outputs)} is a vector. Read .mean.")
        return float(mean[0])

    def describe(self, at: Mapping[str, Any] | None = None) -> str:
        return str(self.asking(at or {}))

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        normal = self.asking(at or {})
        parts = {"matrix": normal.matrix, "mean": normal.mean, "cov": normal.cov}
        moments = {name: part.tolist() for name, part in parts.items()}
        return {"normal": {"inputs": normal.inputs, "outputs": normal.outputs, **moments}}

    def __str__(self) -> str:
        inputs = coordinate_names(self.inputs, self.input_dims)
        outputs = coordinate_names(self.outputs, self.output_dims)
        lines = [
            f"{name} ~ N({linear_text(row, inputs, mean)}, {variance:.6g})"
            for name, row, mean, variance in zip(
                outputs, self.matrix, self.mean, self.cov.diagonal()
            )
        ]
        if np.triu(self.cov, 1).any():
            lines.append(f"cov = {np.array2string(self.cov, precision=6, prefix='cov = ')}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        def show(array: Array) -> str:
            text = np.array2string(array, separator=", ", formatter={"float_kind": "{:.6g}".format})
            return " ".join(text.split())

        ports = f"{', '.join(self.outputs)}{' ‖ ' if self.inputs else ''}{', '.join(self.inputs)}"
        matrix = f"matrix={show(self.matrix)}, " if self.matrix.size else ""
        return f"<Normal({ports}): {matrix}mean={show(self.mean)}, cov={show(self.cov)}>"


def _stacked(n: int, columns: Sequence[Any]) -> Array:
    return np.concatenate([np.asarray(column, float).reshape(n, -1) for column in columns], axis=1)
