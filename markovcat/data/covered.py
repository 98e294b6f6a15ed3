"""The rows of a table that its law covers, where the law is selected or has gaps."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from markovcat.data.cells import Cell, declared_cell, read_cells
from markovcat.data.options import Options
from markovcat.data.source import Array, Coded, DataColumn, Source, coded
from markovcat.errors import MarkovError
from markovcat.questions.laws import Law


def covered(source: Source, law: Law, names: Collection[str], options: Options) -> Source:
    """The table as the law describes it, for a reader of the columns `names`."""
    selecting = dict(law.selected)
    explicit = any(name in source for name in (*selecting, *law.indicators))
    implicit = any(name in selecting or name in names for name in law.indicators)
    return _Covered(source, law, options) if explicit or implicit else source


class _Covered(Source):
    """A table without the units that a column of selection excludes, and with its indicators.

    An indicator that has a column makes the gaps. One that has none is read off them.
    """

    def __init__(self, source: Source, law: Law, options: Options) -> None:
        self.source, self.law, self.options = source, law, options
        self.typed, self.doubtful_points = source.typed, source.doubtful_points
        self.indicator = dict(zip(law.proxies, law.indicators))
        self.implied = {
            indicator: name
            for name, indicator in self.indicator.items()
            if indicator not in source and name in source
        }
        super().__init__([*source.header, *self.implied], source.label)

    def categories(self, name: str) -> list[Any] | None:
        return None if name in self.implied else self.source.categories(name)

    def _cells(self, name: str) -> tuple[list[Cell | None], Array]:
        self.place(name)
        values, codes = coded(self.source.fetch([name], [])[name])
        return read_cells(name, values, self.source, self.options), codes

    def _is(self, name: str, state: str) -> Array:
        """The rows in which a variable has a state."""
        if name in self.implied:
            cells, codes = self._cells(self.implied[name])
            return np.asarray(np.array([cell is not None for cell in cells], bool)[codes])
        (cells, codes), wanted = self._cells(name), declared_cell(state)
        number = np.nan if wanted.number is None else wanted.number
        same = [bool(cell and (cell.key == wanted.key or cell.number == number)) for cell in cells]
        rows: Array = np.array(same, bool)[codes]
        if not rows.any():
            raise MarkovError(
                f"No row of {self.label} has {name}={state}, as the law {self.law} needs. Recode "
                f"that column, or leave it out if every row is such a unit."
            )
        return rows

    @cached_property
    def _kept(self) -> Array | slice:
        stated = [
            pair for pair in self.law.selected if pair[0] in self or pair[0] in self.law.indicators
        ]
        return np.all([self._is(*pair) for pair in stated], axis=0) if stated else slice(None)

    def _with_gaps(self, name: str, column: DataColumn) -> DataColumn:
        indicator = self.indicator[name]
        seen, (cells, codes) = self._is(indicator, "1"), self._cells(name)
        if (lacking := seen & np.array([cell is None for cell in cells])[codes]).any():
            raise MarkovError(
                f"{name!r} is missing in {lacking.sum():,} rows of {self.label} in which its "
                f"indicator {indicator!r} is 1. The indicator is 1 just where it is seen."
            )
        if isinstance(column, Coded):
            codes = np.where(seen, column.codes.astype(np.intp), len(column.values))
            return Coded([*column.values, None], codes)
        return np.where(seen, column, np.nan)

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        stored = [name for name in names if name not in self.implied]
        columns = self.source.fetch(stored, [n for n in numbers if n in stored]) if stored else {}
        for name in names:
            if name in self.implied:
                columns[name] = Coded([0, 1], self._is(name, "1").astype(np.uint8))
            elif name in self.indicator and self.indicator[name] in self.source:
                columns[name] = self._with_gaps(name, columns[name])
        return {name: _taken(column, self._kept) for name, column in columns.items()}


def _taken(column: DataColumn, rows: Array | slice) -> DataColumn:
    """Some rows of a column. Values that only the others have are no longer read."""
    if not isinstance(column, Coded):
        return column[rows]
    used, codes = np.unique(column.codes[rows], return_inverse=True)
    return Coded([column.values[code] for code in used], codes)
