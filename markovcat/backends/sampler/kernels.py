"""The kernels that a `Sampler` accepts, in one form: draw, and weigh if there is a density."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from inspect import Parameter, signature
from math import prod
from typing import Any, NamedTuple, NoReturn

import numpy as np

from markovcat.backends.finite import categorical
from markovcat.backends.finite.spaces import Space
from markovcat.backends.finite.stochastic import Finite
from markovcat.backends.finite.table import Table
from markovcat.backends.gaussian.normal import Normal
from markovcat.backends.sampler import scipy_laws
from markovcat.backends.sampler.scipy_laws import is_distribution
from markovcat.backends.samples import Column, numeric
from markovcat.errors import MarkovError
from markovcat.notation.formulas import box_name
from markovcat.wiring.core import Box

RAW_TABLE = (list, tuple, np.ndarray)
TRIAL_CALLS, TRIAL_ROWS = 16, 32  # that show whether a function gives each row its own noise
TAIL_ROWS, OUTLYING = 64, 12  # the second is a range, in interquartile ranges


@dataclass(frozen=True)
class Declared:
    """A kernel for a `Sampler`, with facts about it that draws cannot show.

    `log_density(*outputs, *inputs)`, which is -inf outside the support, lets it be conditioned on.
    `positive` and `continuous` are the two halves of Definition 4.3, and `None` says nothing. By
    Remark 4.4 both hold if the density is positive and is continuous in the inputs; no dominating
    function is needed (Scheffé). `positive_density` says that at each input it is equivalent to
    the reference measure.
    """

    kernel: Any
    _: KW_ONLY
    log_density: Callable[..., Any] | None = None
    positive: bool | None = None
    continuous: bool | None = None
    positive_density: bool | None = None


class Observed(NamedTuple):
    """Outputs, their log likelihoods if they have a density, and a bound on those at any input."""

    columns: list[Column]
    logs: Column | None
    peak: float


class _NoRandomness:
    """Stands in for the generator of a deterministic box."""

    def __getattr__(self, name: str) -> NoReturn:
        raise MarkovError("it is deterministic, but draws random numbers. Drop deterministic=True")


class Draw:
    """How one box is drawn: by a function, a `scipy.stats` distribution, a `Normal` or a table.

    A function gets some trial calls, unless it is `trusted` to give each row its own noise.
    """

    def __init__(self, box: Box, value: Any, trusted: bool = False) -> None:
        self.box, self.name = box, box_name(box)
        self.declared = value if isinstance(value, Declared) else Declared(value)
        kernel = self.declared.kernel
        self._of_inputs = False  # whether a function is called without `rng` and `n`
        self._trusted = trusted
        if isinstance(kernel, Normal):
            kernel = _with_ports(kernel, box)
        elif isinstance(kernel, RAW_TABLE):
            kernel = Finite.inferring({}, {box: kernel})(box)
        elif isinstance(kernel, Table):
            kernel = _checked_table(kernel, box)
        elif is_distribution(kernel):
            if box.deterministic:
                raise MarkovError(
                    f"The box {self.name!r} is deterministic, but was given a distribution. Give "
                    f"it a function, or drop deterministic=True."
                )
        else:
            self._of_inputs = self._reads_inputs_alone(kernel)
        self.kernel = kernel

    def _reads_inputs_alone(self, function: Any) -> bool:
        count = len(self.box.dom)
        if isinstance(function, np.ufunc):
            if function.nin == count:
                return True
        elif callable(function):
            try:
                parameters = signature(function)
            except ValueError:  # a built-in that does not say what it takes
                return True
            kinds = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD
            listed = parameters.parameters.values()
            names = [p.name for p in listed if p.kind in kinds and p.default is p.empty]
            alone = len(names) == count and names[:1] != ["rng"]
            alone &= not any(p.kind is p.VAR_POSITIONAL for p in listed)
            with suppress(TypeError):
                parameters.bind(*range(count if alone else count + 2))
                return alone
        arguments = ", ".join(["rng", "n", *self.box.input_labels])
        raise MarkovError(
            f"Sampler cannot draw the box {self.name!r} with {function!r}. Give a function of "
            f"({arguments}), a function of the inputs that returns a scipy.stats distribution, "
            f"such a distribution, a Normal or a table."
        )

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            raise MarkovError(
                f"The box {self.name!r} failed: {str(error).rstrip('.')}. A kernel gets an array "
                f"of n values for each input, and returns one for each output. One that returns a "
                f"multivariate law is written for single values."
            ) from error

    def _call(self, rng: np.random.Generator, n: int, inputs: Sequence[Column]) -> Any:
        """Draws, or a distribution to take them from."""
        if isinstance(self.kernel, Normal):
            return self.kernel.draw(rng, n, *inputs)
        if isinstance(self.kernel, Table):
            return _table_draws(self.kernel, rng, n, inputs)
        if is_distribution(self.kernel):
            return self.kernel
        made = self._applied(rng, n, inputs)
        if n > 1 and not self._trusted and not is_distribution(made):
            self._columns(made, rng, n)  # a wrong shape is the plainer error
            self._require_own_noise(inputs)
            self._trusted = True
        return made

    def _require_own_noise(self, inputs: Sequence[Column]) -> None:
        """Rows that share noise are no sample. Equal rows then differ mostly from call to call."""
        rng, alike = np.random.default_rng(0), [c[:1].repeat(TRIAL_ROWS, axis=0) for c in inputs]
        calls = []
        with suppress(Exception), np.errstate(all="ignore"):  # equal rows may be a special case
            for _ in range(TRIAL_CALLS):
                calls.append(self._columns(self._applied(rng, TRIAL_ROWS, alike), rng, TRIAL_ROWS))
        if len(calls) == TRIAL_CALLS and any(map(_differs_by_call, zip(*calls))):
            raise MarkovError(
                "it gives all rows the same noise. Let it take (rng, n, ...), and draw n values, "
                "as in rng.normal(size=n)"
            )

    def _applied(self, rng: np.random.Generator, n: int, inputs: Sequence[Column]) -> Any:
        own = [column.copy() for column in inputs]  # other boxes may read the same wire
        if not self._of_inputs:
            return self.kernel(_NoRandomness() if self.box.deterministic else rng, n, *own)
        if not inputs and not is_distribution(value := self.kernel()):
            return _constant(value, self.kernel(), n)
        try:
            return self.kernel(*own) if inputs else value
        except ValueError:
            with suppress(Exception):  # if it fails on one row too, the first error says more
                return scipy_laws.RowByRow(self.kernel, inputs)
            raise

    def draw(self, rng: np.random.Generator, n: int, inputs: Sequence[Column]) -> list[Column]:
        """A column of `n` draws for each output."""
        with self._blamed():
            return self._columns(self._call(rng, n, inputs), rng, n)

    def observe(
        self,
        rng: np.random.Generator,
        n: int,
        inputs: Sequence[Column],
        seen: list[Column],
        poles: bool = False,
    ) -> Observed:
        """The outputs `seen` with their log likelihoods or, if there is no density, plain draws.

        `poles` allows an infinite density: draws of gamma(0.001) round on to one.
        """
        with self._blamed():
            if self.declared.log_density is not None:
                logs, peak = self.declared.log_density(*seen, *inputs), np.inf
            elif isinstance(self.kernel, Normal) and self.kernel.is_positive:
                logs, peak = self.kernel.log_densities(n, seen, inputs), self.kernel.log_peak
            elif isinstance(self.kernel, Table):
                (seen, logs), peak = _table_likelihoods(self.kernel, inputs, seen), 0
            elif scipy_laws.has_density(made := self._call(rng, n, inputs)) and len(seen) == 1:
                logs, peak = scipy_laws.log_density(made, seen[0]), scipy_laws.log_peak(made)
                peak *= seen[0][0].size
            else:
                return Observed(self._columns(made, rng, n), None, 0)
            if not ((logs := np.minimum(logs, 1e300 if poles else np.inf)) < np.inf).all():
                raise MarkovError("its density at the evidence is NaN or infinite")
            return Observed(seen, np.broadcast_to(logs, (n,)), peak)

    def scipy_law(self, n: int, inputs: Sequence[Column]) -> Any:
        """The `scipy.stats` distribution at these inputs, or None if the kernel gives none."""
        if isinstance(self.kernel, Normal | Table):
            return None
        with self._blamed():
            made = self._call(np.random.default_rng(0), n, inputs)
        return made if is_distribution(made) else None

    def has_heavy_tail(self, inputs: Sequence[Column], drawn: Column) -> bool:
        """Whether it gives a scipy law, at the first rows of `inputs`, that cannot be averaged."""
        if drawn.dtype.kind in "if" and (self._of_inputs or is_distribution(self.kernel)):
            first = np.sort(drawn[:TAIL_ROWS], axis=None)
            with suppress(MarkovError), self._blamed():
                # Asking scipy takes as long as 20,000 draws, so only outliers prompt it.
                if np.ptp(drawn) > OUTLYING * (first[-len(first) // 4] - first[len(first) // 4]):
                    law = self.scipy_law(1, [column[:TAIL_ROWS] for column in inputs])
                    return scipy_laws.has_heavy_tail(law)
        return False

    def masses(self, n: int, inputs: Sequence[Column]) -> tuple[list[Column], Column] | None:
        """If it has few states: a column of them for each output, and `n` rows of chances."""
        if isinstance(table := self.kernel, Table):
            shape, cut = table.array.shape, len(inputs)
            places = np.indices(shape[cut:]).reshape(len(shape) - cut, -1)
            if places.shape[1] > scipy_laws.MOST_STATES:
                return None
            with self._blamed():
                chances = table.array[_places(table, inputs)].reshape(-1, places.shape[1])
            states = [numeric(space.column)[at] for space, at in zip(table.spaces[cut:], places)]
            return states, np.broadcast_to(chances, (n, places.shape[1]))
        law = self.scipy_law(n, inputs) if len(self.box.cod) == 1 else None
        found = scipy_laws.masses(law, n, constant=law is self.kernel)
        return found and ([found[0]], found[1])

    def is_function(self, n: int, inputs: Sequence[Column]) -> bool:
        """Whether its outputs at these inputs are fixed: it uses no `rng` and repeats itself."""
        if isinstance(self.kernel, Normal):
            return not self.kernel.factor.any()
        if self.box.deterministic or is_distribution(self.kernel):
            return self.box.deterministic
        rng, rows = np.random.default_rng(0), np.arange(max(n, 256)) % n
        state, inputs = rng.bit_generator.state, [column[rows] for column in inputs]
        first, second = (self.draw(rng, len(rows), inputs) for _ in range(2))
        return state == rng.bit_generator.state and all(map(np.array_equal, first, second))

    def _columns(self, made: Any, rng: np.random.Generator, n: int) -> list[Column]:
        count = len(self.box.cod)
        if is_distribution(made):
            if self.box.deterministic:
                _NoRandomness().random()
            made = scipy_laws.draws(made, rng, n, constant=made is self.kernel)
            made = tuple(made.T) if count > 1 and made.ndim == 2 else made
        parts = (
            made if isinstance(made, tuple) or (count > 1 and isinstance(made, list)) else (made,)
        )
        if len(parts) != count:
            raise MarkovError(f"it has {count} outputs, but returned {len(parts)}")
        columns = [np.asarray(part) for part in parts]
        if self.box.deterministic and not self.box.dom:
            columns = [column if column.ndim else np.full(n, column) for column in columns]
        for column in columns:
            if column.shape[:1] != (n,):
                raise MarkovError(f"for n = {n} it returned the shape {column.shape}")
            if column.dtype.kind == "f" and np.isnan(column).any():
                raise MarkovError("it returned NaN")
        return columns


def _differs_by_call(columns: Sequence[Column]) -> bool:
    """Whether a third of the variance of some coordinate's ranks lies between the calls."""
    values = np.array(columns)
    values = values.astype(str) if values.dtype == object else values
    ranks = np.unique(values, return_inverse=True)[1].reshape(TRIAL_CALLS, TRIAL_ROWS, -1)
    return bool((3 * ranks.mean(axis=1).var(axis=0) > ranks.var(axis=(0, 1))).any())


def _constant(value: Any, again: Any, n: int) -> tuple[Column, ...]:
    """`n` copies of what a function of nothing returns, each time alike."""
    if repr(value) != repr(again):
        raise MarkovError("it gives a new value each time. Let it take (rng, n)")
    parts = value if isinstance(value, tuple) else (value,)
    return tuple(np.repeat(np.asarray(part)[None], n, axis=0) for part in parts)


def _with_ports(normal: Normal, box: Box) -> Normal:
    """`normal` checked for `box`, with its coordinates shared out among the outputs."""
    normal.require_determined()
    count, size = len(box.cod), len(normal.mean)
    dims = normal.output_dims if len(normal.output_dims) == count else (1,) * count
    inputs = normal.matrix.shape[1:2] if box.dom else ()
    return normal.checked(box, (inputs, (size,) if count == 1 else dims))


def _checked_table(table: Table, box: Box) -> Table:
    """`table` in floats, once `Finite` has checked it for `box`."""
    if len(table.inputs) != len(box.dom) or not table.determined or table.array.dtype == bool:
        raise MarkovError(
            f"The table of {box_name(box)!r} cannot be drawn from. Give one of probabilities, with "
            f"a value in each entry and an axis for each input and output."
        )
    spaces = {name: space.states for name, space in zip(box.dom + box.cod, table.spaces)}
    checked: Table = Finite(spaces, {box: table.array})(box)
    return checked


def _places(table: Table, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The position of each draw along the first axes of a table."""
    places = []
    for space, column in zip(table.spaces, columns):
        if column.dtype == object:
            column = column.astype(str)
        elif column.dtype == bool and space.column.dtype.kind == "i":
            column = column.astype(int)
        states, codes = np.unique(column, return_inverse=True)
        places.append(np.array([_place(space, state) for state in states.tolist()])[codes])
    return tuple(places)


def _place(space: Space, state: Any) -> int:
    if isinstance(state, float) and (atoms := numeric(space.column)).dtype.kind in "iuf":
        state = scipy_laws.snapped(np.array([state]), atoms).item()
    return space.index(state)


def _table_draws(
    table: Table, rng: np.random.Generator, n: int, inputs: Sequence[Column]
) -> tuple[Column, ...]:
    shape, cut = table.array.shape, len(inputs)
    rows = np.ravel_multi_index(_places(table, inputs), shape[:cut]) if inputs else 0
    cells = categorical.draw(table.array.reshape(-1, prod(shape[cut:])), rows, rng.random(n))
    places = np.unravel_index(cells, shape[cut:])
    return tuple(numeric(space.column)[at] for space, at in zip(table.spaces[cut:], places))


def _table_likelihoods(
    table: Table, inputs: Sequence[Column], seen: Sequence[Column]
) -> tuple[list[Column], Column]:
    """The evidence as the table spells it, and its log likelihood."""
    places = _places(table, [*inputs, *seen])
    states = [numeric(space.column)[at] for space, at in zip(table.spaces, places)]
    with np.errstate(divide="ignore"):
        return states[len(inputs) :], np.log(table.array[places])
