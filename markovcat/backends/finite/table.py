"""The result of a finite backend."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from markovcat import drawing
from markovcat.backends.finite.intervals import (
    IntervalTable,
    empty_cells,
    intersection,
    marginal,
    section,
)
from markovcat.backends.finite.semirings import Arithmetic
from markovcat.backends.finite.spaces import Array, Space, assignment
from markovcat.backends.samples import output_position
from markovcat.errors import MarkovError, PositivityError, TooLargeError
from markovcat.files import PathLike
from markovcat.keywords import advice
from markovcat.names import distinct, listing, primed, printable, state_key, states_text, unknown
from markovcat.optional import optional
from markovcat.result import Result
from markovcat.wiring.calculus import port_labels

if TYPE_CHECKING:
    import pandas

    from markovcat.drawing import Figure

SHOWN_ROWS = 60
SHOWN_CELLS = 5
MAX_BARS = 400
MAX_LISTED = 1_000_000


class Table(Result):
    """A finite kernel: an array with an axis for each input, then for each output.

    An entry that rests on a null event has bounds but no value.

    >>> from markovcat import Finite, Kernel, Ty
    >>> f = Kernel("f", Ty("X"), Ty("Y"))
    >>> table = Finite({"X": 2, "Y": ["no", "yes"]}, {f: [[0.9, 0.1], [0.2, 0.8]]})(f)
    >>> table[{"X": 1, "Y": "yes"}]
    0.8
    >>> table
    X  Y    p
    0  no   0.9
    0  yes  0.1
    1  no   0.2
    1  yes  0.8
    """

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    asked: Mapping[str, Any] | None = None
    """The states that a question gave its outcomes, which pick the entry for `float`."""

    def __init__(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        spaces: Sequence[Space],
        kernel: IntervalTable,
        arithmetic: Arithmetic,
    ) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self.spaces, self.kernel, self.arithmetic = spaces, kernel, arithmetic
        self.lower = self.upper = self.array = arithmetic.public(kernel.lower)
        if kernel.upper is not kernel.lower:
            self.upper = arithmetic.public(kernel.upper)
            self.array = kernel.values(arithmetic)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """A name for each axis: its label, with primes if an earlier axis has it too."""
        return distinct(self.inputs + self.outputs)

    @cached_property
    def states(self) -> dict[str, tuple[Any, ...]]:
        """The states along each of the `axes`."""
        return {name: tuple(space.states) for name, space in zip(self.axes, self.spaces)}

    @property
    def determined(self) -> bool:
        """Whether every entry has a value."""
        return self.kernel.determined

    def named(self, inputs: Sequence[str], outputs: Sequence[str]) -> Table:
        """The same table with other labels."""
        return Table(
            port_labels(inputs, self.inputs, "input"),
            port_labels(outputs, self.outputs, "output"),
            self.spaces,
            self.kernel,
            self.arithmetic,
        )

    def reordered(self, inputs: Sequence[str]) -> Table:
        """The same table with its inputs in another order."""
        if tuple(inputs) == self.inputs:
            return self
        cut = len(self.inputs)
        if sorted(inputs) != sorted(self.axes[:cut]):
            raise MarkovError(f"Name each of the inputs {listing(self.axes[:cut])} once.")
        order = [*map(self.axes.index, inputs), *range(cut, len(self.axes))]
        kernel = marginal(self.arithmetic, self.kernel, order, cut)
        labels, spaces = [self.inputs[i] for i in order[:cut]], [self.spaces[i] for i in order]
        return Table(labels, self.outputs, spaces, kernel, self.arithmetic)

    def intersect(self, other: Table) -> Table:
        """The tighter bounds, where both tables bound the same kernel."""
        if self._shape() != other._shape():
            raise MarkovError("Only tables with the same inputs, outputs and states intersect.")
        if self.determined:
            return self
        kernel = intersection(self.arithmetic, self.kernel, other.kernel, len(self.inputs))
        return Table(self.inputs, self.outputs, self.spaces, kernel, self.arithmetic)

    def _shape(self) -> tuple[int, list[tuple[str, ...]]]:
        return len(self.inputs), [space.keys for space in self.spaces]

    def _axis(self, port: object) -> int:
        if port in self.axes:
            return self.axes.index(port)
        if isinstance(port, int) and -len(self.outputs) <= port < len(self.outputs):
            return len(self.inputs) + port % len(self.outputs)
        raise unknown("axis", port, self.axes, "of the table")

    def _place(self, key: Any) -> tuple[int, ...]:
        if isinstance(key, Mapping):
            states = {self._axis(port): state for port, state in key.items()}
        else:
            key = key if isinstance(key, tuple) else (key,)
            states = dict(enumerate(key))
        if not len(key) == len(states) == len(self.axes):
            labels = self.inputs + self.outputs
            twice = [label for label, name in zip(labels, self.axes) if label != name]
            note = f" The label {twice[0]!r} is ambiguous without its primes." if twice else ""
            raise MarkovError(
                f"An entry needs one state for each of {listing(self.axes)}, but got {key!r}.{note}"
            )
        return tuple(space.index(states[axis]) for axis, space in enumerate(self.spaces))

    def __getitem__(self, key: Any) -> Any:
        """One entry, by states in order or by a mapping from axes or output positions."""
        place = self._place(key)
        if self.kernel.lower[place] != self.kernel.upper[place]:
            raise PositivityError(
                f"The entry at {assignment(self.axes, self.spaces, place)} is not determined: "
                f"{_blame(self.empty_cells(key))}. It lies in {self._text(place)}"
                f"{advice(', which .bounds(...) returns')}."
            )
        return self.lower.item(place)

    def asking(self, values: Mapping[str, Any]) -> Table:
        """The table of the other inputs. The states of outputs pick what is shown, and `float`."""
        self._chosen(values)  # refuses an unknown axis or state
        cut, axes = len(self.inputs), {self._axis(port): state for port, state in values.items()}
        places = {a: self.spaces[a].index(state) for a, state in axes.items() if a < cut}
        inputs = [name for axis, name in enumerate(self.inputs) if axis not in places]
        spaces = [space for axis, space in enumerate(self.spaces) if axis not in places]
        table = Table(inputs, self.outputs, spaces, section(self.kernel, places), self.arithmetic)
        table.asked = {self.axes[a]: state for a, state in axes.items() if a >= cut}
        return table

    def expectation(self, values: Mapping[str, Any] | None = None) -> float:
        """The mean of the only output, at a state for each input."""
        output = output_position(self.outputs, None)
        name, states = self.outputs[output], self.spaces[-1].states
        try:
            scores = [float({"true": 1, "false": 0}.get(state_key(s), s)) for s in states]
        except (TypeError, ValueError):
            raise MarkovError(
                f"{name!r} has no mean: its states are {listing(states)}. Ask for the probability "
                f"of one, as in P({name}={states[-1]})."
            ) from None
        at = dict(values or {})
        return sum(x * float(self[at | {self.axes[-1]: s}]) for x, s in zip(scores, states))

    def __float__(self) -> float:
        """The one entry of a fully specified question, such as `P(Y=yes | do(X=a))`."""
        key = {name: states[0] for name, states in self.states.items() if len(states) == 1}
        key.update(self.asked or {})
        if free := [name for name in self.axes if name not in key]:
            raise MarkovError(
                f"The table is not one number: it has an entry for each state of {listing(free)}. "
                f"Give those values in the question, or index the table."
            )
        return float(self[key])

    def _chosen(self, at: Mapping[str, Any] | None) -> Array:
        """Which entries have the states `at`."""
        index: list[int | slice] = [slice(None)] * len(self.axes)
        for port, state in (at or {}).items():
            axis = self._axis(port)
            index[axis] = self.spaces[axis].index(state)
        chosen = np.zeros(self.lower.shape, bool)
        chosen[tuple(index)] = True
        return chosen

    def _listed(self, at: Mapping[str, Any] | None) -> list[bool]:
        if self.lower.size > MAX_LISTED:
            raise TooLargeError(
                f"The table has {self.lower.size:,} rows, and at most {MAX_LISTED:,} are printed. "
                f"Ask about fewer variables, or take its array in Python."
            )
        return list(self._chosen(at or self.asked).flat)

    def describe(self, at: Mapping[str, Any] | None = None) -> str:
        listed, (grid, notes) = self._listed(at), self._shown(None)
        return "\n".join([*itertools.compress(_aligned(grid), [True, *listed]), *notes])

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return {"rows": list(itertools.compress(self.rows(), self._listed(at)))}

    def bounds(self, key: Any) -> tuple[Any, Any]:
        """The least and the greatest value of an entry, over the versions of the conditionals."""
        place = self._place(key)
        return self.lower.item(place), self.upper.item(place)

    def empty_cells(self, key: Any = None) -> list[dict[str, Any]]:
        """The events of probability zero that leave one entry, or any, without a value."""
        entries = np.full(self.lower.shape, key is None)
        if key is not None:
            entries[self._place(key)] = True
        return empty_cells(self.kernel, entries)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each entry as ``{"values": {axis: state}, "p": ..., "lower": ..., "upper": ...}``.

        `p` is None where the bounds differ.
        """
        columns = (side.ravel().tolist() for side in (self.lower, self.upper, self.kernel.open))
        for states, lower, upper, is_open in zip(
            itertools.product(*self.states.values()), *columns
        ):
            values = dict(zip(self.axes, states))
            yield {
                "values": values,
                "p": None if is_open else lower,
                "lower": lower,
                "upper": upper,
            }

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame with a column for each axis and `p`, and the bounds if any differ."""
        places = np.indices(self.lower.shape).reshape(len(self.axes), self.lower.size)
        columns = {name: s.column[at] for name, s, at in zip(self.axes, self.spaces, places)}
        bounds = {} if self.determined else {"lower": self.lower, "upper": self.upper}
        for name, array in {"p": self.array, **bounds}.items():
            columns[primed(name, columns.keys())] = array.ravel()
        return optional("pandas", "pandas").DataFrame(columns)

    def plot(self, path: PathLike | None = None) -> Figure:
        """A bar for each entry, in one series for each value of the inputs."""
        return self._bars().saved_to(path)

    def _bars(self, title: str = "", whiskers: tuple[Array, Array] | None = None) -> Figure:
        if self.lower.size > MAX_BARS:
            raise TooLargeError(
                f"The table has {self.lower.size:,} entries, and a plot has at most {MAX_BARS} "
                f"bars. Plot a marginal, or give the inputs values."
            )
        cut, shape = len(self.inputs), self.lower.shape
        names = [assignment(self.axes, self.spaces, at) or "p" for at in np.ndindex(shape[:cut])]
        outcomes = itertools.product(*[space.states for space in self.spaces[cut:]])
        try:
            series, lower, upper = (
                dict(zip(names, side.astype(float).reshape(len(names), -1).tolist()))
                for side in (self.array, *(whiskers or (self.lower, self.upper)))
            )
        except TypeError as error:
            raise MarkovError("A table with symbols has no plot. Give them values.") from error
        bounds = () if self.determined and not whiskers else (lower, upper)
        # No bar goes in the title, since an input may be a condition or an intervention.
        title = title or f"Distribution of {', '.join(self.axes[cut:])}"
        categories = [", ".join(map(str, states)) for states in outcomes]
        return drawing.bar_figure(title, categories, series, *bounds)

    def _text(self, place: tuple[int, ...]) -> str:
        lower, upper = (
            f"{entry:.6g}" if isinstance(entry, float) else str(entry)
            for entry in (self.lower.item(place), self.upper.item(place))
        )
        closed = self.kernel.lower[place] == self.kernel.upper[place]
        return lower if closed else f"[{lower}, {upper}]"

    def _shown(self, most: int | None) -> tuple[list[list[str]], list[str]]:
        """The heading and the first rows as text, and the notes that go below them."""
        grid = [[*self.axes, primed("p", set(self.axes))]]
        for place in itertools.islice(np.ndindex(self.lower.shape), most):
            states = [str(space.states[at]) for space, at in zip(self.spaces, place)]
            grid.append([*states, self._text(place)])
        hidden = self.lower.size + 1 - len(grid)
        notes = [f"... and {hidden:,} more rows"] if hidden else []
        if not self.determined:
            notes.append(f"Entries in brackets are only bounded: {_blame(self.empty_cells())}.")
        return grid, notes

    def to_text(self, most: int | None = None) -> str:
        """The table in aligned columns, cut short after `most` rows."""
        grid, notes = self._shown(most)
        return "\n".join(_aligned(grid) + notes)

    def _preview(self) -> tuple[list[list[str]], list[str]]:
        """What `_shown` gives for the rows that were asked for, or else for the first rows."""
        if not self.asked or self.lower.size > SHOWN_ROWS**2:
            return self._shown(SHOWN_ROWS)
        grid, notes = self._shown(None)
        return list(itertools.compress(grid, [True, *self._listed(None)])), notes

    def __repr__(self) -> str:
        grid, notes = self._preview()
        return "\n".join(_aligned(grid) + notes)

    def _repr_html_(self) -> str:
        (heading, *grid), notes = self._preview()

        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(row(cells, "td") for cells in grid)
        below = "".join(f"<p>{escape(note)}</p>" for note in notes)
        # The two classes keep notebooks from reading text between dollars as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{row(heading, "th")}'
            f"</thead><tbody>{body}</tbody></table>{below}</div>"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        """Equal states and bounds, floats up to rounding. Labels are ignored, as for diagrams."""
        if not isinstance(other, Table):
            return NotImplemented
        return (
            self._shape() == other._shape()
            and self.arithmetic.same(self.lower, other.lower)
            and self.arithmetic.same(self.upper, other.upper)
        )


def _aligned(grid: Sequence[Sequence[str]]) -> list[str]:
    grid = [list(map(printable, row)) for row in grid]
    widths = [max(map(len, column)) for column in zip(*grid)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in grid]


def _blame(cells: Sequence[Mapping[str, Any]]) -> str:
    shown = list(map(states_text, cells[:SHOWN_CELLS]))
    if len(cells) == 1:
        return f"the cell {shown[0]} is empty (it has probability zero)"
    more = f" and {len(cells) - SHOWN_CELLS:,} more" if len(cells) > SHOWN_CELLS else ""
    return f"the cells ({'), ('.join(shown)}){more} are empty (they have probability zero)"
