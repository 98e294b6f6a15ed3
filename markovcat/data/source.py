"""What estimation asks of a table, wherever it is kept."""

from __future__ import annotations

import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markovcat.errors import MarkovError
from markovcat.names import unknown

Array: TypeAlias = NDArray[Any]

BATCH_ROWS = 100_000
MAX_STATES = 100_000


class Coded(NamedTuple):
    """A column as its distinct values and, for each row, a position among them."""

    values: list[Any]
    codes: Array


DataColumn: TypeAlias = Coded | Array  # a plain array holds numbers, with NaN for a missing one

Gaps: TypeAlias = Mapping[str, Sequence[Any]]  # columns, and what besides null is missing in each


class Groups(NamedTuple):
    """The result of a group-by: its keys, and for each group its size and what its weights are."""

    keys: dict[str, DataColumn]
    size: Array
    total: Array | None = None
    squares: Array | None = None
    least: Array | None = None


def coded(column: DataColumn | list[Any]) -> Coded:
    """A column by its distinct values. Small integers skip the sort, so some may be unused."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        if column.dtype.kind == "b":
            return Coded([False, True], column.view(np.uint8))
        if column.dtype.kind != "f" and len(column):
            low, high = int(column.min()), int(column.max())
            if high - low < 100:
                return Coded(list(range(low, high + 1)), column - low if low else column)
        values, codes = np.unique(column, return_inverse=True)
        # By way of its text, a single-precision 0.1 stays 0.1.
        return Coded(
            (values.astype(str).astype(float) if values.dtype == "f4" else values).tolist(), codes
        )
    cells = column if isinstance(column, list) else column.tolist()
    places: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.frombuffer(bytearray(map(places.__getitem__, cells)), np.uint8)
    except ValueError:  # there are too many values for a byte, which is twice as quick
        codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    return Coded(list(places), codes)


def from_array(array: Array) -> DataColumn:
    """The column that a NumPy array holds. Masked cells are missing."""
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        if array.dtype.kind in "iuf":
            return np.ma.filled(array if array.dtype.kind == "f" else array.astype(float), np.nan)
        return coded(array.tolist())
    array = np.asarray(array)
    return array if array.dtype.kind in "iuf" else coded(array)


def type_error(name: str, kind: object) -> MarkovError:
    """The error for a column of dates, lists and the like."""
    return MarkovError(f"The column {name!r} has the type {kind}. Convert it to numbers or text.")


def tidy(text: str) -> str:
    """Text without what nobody can see: outer spaces, and how spaces and accents are stored."""
    text = text.replace("\u00a0", " ").replace("\u202f", " ")
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b\0").strip())


def column_name(text: str) -> str:
    """The name that a header cell gives. A line break in it stands for a space."""
    return tidy(" ".join(map(str.strip, text.splitlines())))


class Source(ABC):
    """A table. `label` names it in messages."""

    typed = True  # if not, everything is text, and "NA" may or may not be a state
    doubtful_points = False  # whether 1.234 may well be 1234

    def __init__(self, header: Sequence[Any], label: str) -> None:
        self.header, self.label = list(header), label

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        exact, tidied = defaultdict(list), defaultdict(list)
        for place, name in enumerate(map(str, self.header)):
            exact[name].append(place)
            tidied[column_name(name)].append(place)
        return {**exact, **tidied}

    def __contains__(self, name: str) -> bool:
        return name in self._places or unicodedata.normalize("NFC", name) in self._places

    def place(self, name: str) -> int:
        """The position of a column."""
        if name not in self:
            raise unknown("column", name, map(str, self.header), f"in {self.label}")
        places = self._places.get(name) or self._places[unicodedata.normalize("NFC", name)]
        if len(places) > 1:
            raise MarkovError(f"{self.label} has {len(places)} columns named {name!r}. Keep one.")
        return places[0]

    def key(self, name: str) -> Any:
        """The name of a column as the table itself spells it."""
        return self.header[self.place(name)]

    def categories(self, name: str) -> list[Any] | None:
        """The states of a column whose type lists them, in their order."""
        return None

    @abstractmethod
    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        """Whole columns. Those among `numbers` may be cast if they plainly hold numbers."""

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Release what was opened to read the table."""


class Engine(Source):
    """A table that can count by itself, so that its rows need not fit in memory."""

    @abstractmethod
    def holds_numbers(self, name: str) -> bool:
        """Whether the engine can add up this column."""

    @abstractmethod
    def batches(
        self, names: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[dict[str, DataColumn]]:
        """What `fetch` gives, some rows at a time. Ask the engine nothing else meanwhile."""

    @abstractmethod
    def group(self, names: Sequence[str], gaps: Gaps, weights: str | None) -> Groups:
        """Count the rows that have none of `gaps`, by the values of some columns.

        For a single column, the groups stop at one more than `MAX_STATES`.
        """

    @abstractmethod
    def size(self) -> int:
        """The number of rows."""
