"""The table of one law, cleaned: its rows, their states and their weights."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from markovcat.data.cells import Cell, check_finite, missing_numbers, read_cells
from markovcat.data.options import Options
from markovcat.data.source import MAX_STATES, Array, Coded, DataColumn, Source, coded
from markovcat.data.variables import DataVariable, measurement_error
from markovcat.data.weighted_rows import WeightedRows
from markovcat.errors import MarkovError, TooLargeError
from markovcat.keywords import keyword
from markovcat.names import listing

MAX_CELLS = 1 << 27

_COUNT_NAMES = {"n", "count", "counts", "freq", "frequency", "cases"}
_WEIGHT_NAMES = _COUNT_NAMES | {"weight", "weights"}


class NoRows(MarkovError):
    """No row has every value that is needed."""

    size: int
    missing: dict[str, int]


class ReadColumn(NamedTuple):
    """A column whose distinct values have been read."""

    raw: list[Any]
    cells: list[Cell | None]
    codes: Array

    def present(self) -> list[Cell]:
        if len(self.cells) <= 8:  # comparing is quicker than counting
            return [cell for i, cell in enumerate(self.cells) if cell and (self.codes == i).any()]
        seen = np.bincount(self.codes.astype(np.intp, copy=False), minlength=len(self.cells))
        return [cell for cell, count in zip(self.cells, seen) if cell and count]


def gaps_of(column: ReadColumn | Array) -> Array | None:
    """The rows that have no value, if there are any."""
    if isinstance(column, ReadColumn):
        absent = np.array([cell is None for cell in column.cells], dtype=bool)
        gaps = absent[column.codes] if absent.any() else absent[:0]
    else:
        gaps = np.isnan(column)
    return gaps if gaps.any() else None


def _taken(column: ReadColumn | Array, rows: Array) -> ReadColumn | Array:
    if isinstance(column, ReadColumn):
        return column._replace(codes=column.codes[rows])
    return column[rows]


class Dataset:
    """The table of one law. `used` of its `size` rows have a value in each of `names`.

    Of the further columns `states_of`, only the list of states is read, and a gap drops no row.
    This class fetches the columns into memory.
    """

    def __init__(
        self, source: Source, names: Sequence[str], states_of: Sequence[str], options: Options
    ) -> None:
        self.source, self.names, self.options = source, tuple(names), options
        self.variables: Mapping[str, DataVariable] = {}
        self.weights = options.weights
        if self.weights in (*names, *states_of):
            raise MarkovError(f"{self.weights!r} is a variable, so it cannot hold the weights.")
        self.needed = (*names, self.weights) if self.weights else self.names
        self.measured = {*self.needed, *states_of} if not options.discrete else {self.weights}
        for name in (*self.needed, *states_of):
            try:
                source.place(name)
            except MarkovError as error:
                if name in source or name in (self.weights, options.cluster):
                    raise
                hint = "If it was not measured, mark it [latent] in the graph."
                raise MarkovError(f"{error} {hint}") from None
            if name != self.weights and (
                options.declares(name) or source.categories(name) is not None
            ):
                self.measured.discard(name)
        self.found: dict[str, ReadColumn | Array] = {}
        self.missing: dict[str, int] = {}
        self.clusters: Array | None = None
        self._fetch(states_of)

    def _read(self, name: str, column: DataColumn) -> ReadColumn | Array:
        if name in self.measured and not isinstance(column, Coded):
            numbers = column.astype(float)
            numbers[np.isin(numbers, missing_numbers(self.options))] = np.nan
            return numbers
        return self._values(name, column)

    def values(self, name: str) -> ReadColumn:
        """A column by its values, as is needed if it has numbers here and words elsewhere."""
        column = self.found[name]
        self.found[name] = values = (
            column if isinstance(column, ReadColumn) else self._values(name, column)
        )
        return values

    def _values(self, name: str, column: DataColumn) -> ReadColumn:
        values, codes = coded(column)
        if len(values) > MAX_STATES and name not in self.measured:
            if not isinstance(column, Coded) and not self.options.declares(name):
                raise measurement_error(name, f"over {MAX_STATES:,} different numbers")
            raise TooLargeError(
                f"The column {name!r} has more than the limit of {MAX_STATES:,} states. Group "
                f"them, or for a measurement pass {keyword('family', 'gaussian')} or "
                f"{keyword('family', 'learned')}."
            )
        return ReadColumn(values, read_cells(name, values, self.source, self.options), codes)

    def _refuse_empty(self) -> None:
        if not self.used:
            lacking = f"; {listing(self.missing)} lack values" if self.missing else ""
            error = NoRows(
                f"There is no complete row in {self.source.label}{lacking}. Give data with a "
                f"value in each of {listing(self.needed)}."
            )
            error.size, error.missing = self.size, self.missing
            raise error

    def _fetch(self, states_of: Sequence[str]) -> None:
        names = (*self.needed, *states_of)
        cluster = self.options.cluster
        columns = self.source.fetch(
            [*dict.fromkeys([*names, cluster] if cluster else names)],
            [name for name in names if name in self.measured],
        )
        clusters = self._clusters(cluster, columns[cluster]) if cluster else None
        self.found = {name: self._read(name, columns.pop(name)) for name in names}
        first = self.found[names[0]]
        self.size = len(first.codes if isinstance(first, ReadColumn) else first)
        complete, kept = np.ones((2, self.size), dtype=bool)
        for name in self.needed:
            if (gaps := gaps_of(self.found[name])) is not None:
                self.missing[name] = int(gaps.sum())
                complete &= ~gaps
                if name == self.weights or not self.options.keep_gaps:
                    kept &= ~gaps
        self.used = int(complete.sum())
        self._refuse_empty()
        self.clusters = (
            None if clusters is None else np.unique(clusters[kept], return_inverse=True)[1]
        )
        if not kept.all():
            self.found |= {name: _taken(self.found[name], kept) for name in self.needed}
        self.weight = self._weight_column() if self.weights else None
        self.total = self.used if self.weight is None else float(self.weight @ complete[kept])

    def _clusters(self, name: str, column: DataColumn) -> Array:
        values, codes = coded(column)
        cells = read_cells(name, values, self.source, self.options)
        if any(cells[code] is None for code in np.unique(codes)):
            raise MarkovError(f"Some rows have no cluster in the column {name!r}. Give each one.")
        keys = coded([cell and cell.key for cell in cells]).codes[codes]
        if len(keys) and keys.min() == keys.max():
            raise MarkovError(
                f"All rows are in one cluster of {name!r}. An interval needs several."
            )
        return np.asarray(keys)

    def _weight_column(self) -> Array:
        name = str(self.weights)
        column = self.found.pop(name)
        cells = column.present() if isinstance(column, ReadColumn) else []
        if words := [cell.state for cell in cells if cell.number is None]:
            raise MarkovError(
                f"The weight {words[0]!r} in the column {name!r} is no number. Correct it."
            )
        weight = self._numbers(name, column)
        self._check_weights(weight, weight)
        return weight

    def _check_weights(self, least: Array, total: Array) -> None:
        check_finite(str(self.weights), self.source.label, float(total.sum()))
        if least.min() < 0 or not total.any():
            fault = f"has the negative value {least.min():g}" if least.min() < 0 else "is all zero"
            raise MarkovError(
                f"The weight column {self.weights!r} {fault}. Give counts or survey weights."
            )
        self._has_unit_weight = bool((least == 1).any())

    def _numbers(self, name: str, column: ReadColumn | Array) -> Array:
        if isinstance(column, ReadColumn):
            numbers = [np.nan if cell is None else cell.number for cell in column.cells]
            column = np.array(numbers, dtype=float)[column.codes]
        check_finite(
            name, self.source.label, float(np.abs(column[~np.isnan(column)]).max(initial=0))
        )
        return column

    def _known(self, name: str, column: DataColumn) -> ReadColumn:
        """Part of a column, read as the whole of it was."""
        whole = self.found[name]
        meaning = dict(zip(whole.raw, whole.cells)) if isinstance(whole, ReadColumn) else {}
        values, codes = coded(column)
        part = ReadColumn(values, [meaning.get(value) for value in values], codes)
        if not self.options.keep_gaps and gaps_of(part) is not None:
            raise MarkovError(
                f"The column {name!r} of {self.source.label} changed between two readings. Save "
                f"the data to a file first."
            )
        return part

    def _encode(self, name: str, column: ReadColumn | Array) -> Array:
        variable = self.variables[name]
        if variable.cells is None or not isinstance(column, ReadColumn):
            return self._numbers(name, column)
        places = [variable.codes.get(cell.key, 0) if cell else 0 for cell in column.cells]
        small = np.min_scalar_type(len(variable.cells))
        if places == list(range(len(places))):
            return column.codes.astype(small)
        return np.array(places, dtype=small)[column.codes]

    def _rows(self, found: Mapping[str, ReadColumn | Array], *sums: Array | None) -> WeightedRows:
        gaps = {name: mask for name in found if (mask := gaps_of(found[name])) is not None}
        columns = {name: self._encode(name, column) for name, column in found.items()}
        for name, mask in gaps.items():
            columns[name] = np.where(mask, 0, columns[name])
        size, weight, squares = sums
        return WeightedRows(columns, size, weight, squares, gaps, self.clusters)

    def part(self, names: Sequence[str]) -> WeightedRows:
        """The rows in some columns."""
        return replace(self.rows, columns={name: self.rows.columns[name] for name in names})

    @cached_property
    def rows(self) -> WeightedRows:
        """Every row."""
        found = {name: self.found.pop(name) for name in self.names}
        return self._rows(found, None, self.weight, None if self.weight is None else self.weight**2)

    def batches(self) -> Iterator[WeightedRows]:
        """Every row, a part at a time."""
        yield self.rows

    def shape(self, names: Sequence[str]) -> list[int]:
        """The shape of the table of some columns, which must fit in memory."""
        shape = [len(self.variables[name].codes) for name in names]
        if math.prod(shape) > MAX_CELLS:
            raise TooLargeError(
                f"The table of {listing(names)} would have {math.prod(shape):,} cells, and the "
                f"limit is {MAX_CELLS:,}. Pass {keyword('family', 'gaussian')} or "
                f"{keyword('family', 'learned')} instead."
            )
        return shape

    def tallies(self, tables: Sequence[Sequence[str]]) -> list[Array]:
        """For each list of columns, the total weight of each combination of their states."""
        shapes = [self.shape(names) for names in tables]
        return [self.rows.tally(names, shape) for names, shape in zip(tables, shapes)]

    @cached_property
    def units(self) -> WeightedRows:
        """The rows to resample. Discrete ones are merged, in an order that no engine affects."""
        discrete = all(self.variables[name].cells is not None for name in self.names)
        merging = discrete and self.options.discrete and self.clusters is None
        return self.rows.merged() if merging else self.rows

    @cached_property
    def evident_kind(self) -> str | None:
        """Whether the weights are "counts" or "survey" weights, where the data leave no doubt."""
        if not self.weights:
            return None
        rows = self.units
        parts = [part for part in (rows.weight, rows.squares) if part is not None]
        whole = all((part == np.round(part)).all() for part in parts)
        if self.options.weight_kind == "counts" and not whole:
            raise MarkovError(
                f"The column {self.weights!r} has fractions, so it holds no counts. Pass "
                f"{keyword('weight_kind', 'survey')}."
            )
        if self.options.weight_kind or not whole:
            return self.options.weight_kind or "survey"
        # Counts are named so, or some row is a single case, or each combination has one row.
        is_named = self.weights.lower() in _COUNT_NAMES
        return "counts" if is_named or self._has_unit_weight or self._is_table() else None

    def _is_table(self) -> bool:
        """Whether no combination of values has two rows, and a good part of them have one."""
        if self.used > MAX_STATES:
            return False
        columns = [column[self.units.seen(self.names)] for column in self.units.columns.values()]
        columns += [] if self.clusters is None else [self.clusters[self.units.seen(self.names)]]
        cells = math.prod(len(np.unique(column)) for column in columns)
        dense = self.used <= cells <= 4 * self.used
        return dense and len(np.unique(np.column_stack(columns), axis=0)) == self.used

    def settle(self, variables: Mapping[str, DataVariable]) -> None:
        """Take the states that all the tables agree on."""
        self.variables = variables
        self._refuse_forgotten_counts()

    def _refuse_forgotten_counts(self) -> None:
        """Read without its counts, a table of counts makes every combination equally likely."""
        unread = [str(name).strip() for name in self.source.header if str(name) not in self.names]
        named = [name for name in unread if name.lower() in _WEIGHT_NAMES]
        if named and not self.weights and not self.options.unweighted and self._is_table():
            raise MarkovError(
                f"Each combination of values has one row in {self.source.label}, so the column "
                f"{named[0]!r} seems to count the cases. Pass {keyword('weights', named[0])}, or "
                f"if each row is one case, {keyword('weights', False)}."
            )

    @property
    def weight_kind(self) -> str | None:
        """`evident_kind`, for a job that depends on it."""
        if self.weights and self.evident_kind is None:
            raise MarkovError(
                f"The whole numbers in {self.weights!r} may be counts or survey weights, and the "
                f"uncertainty depends on which. Pass {keyword('weight_kind', 'counts')} or "
                f"{keyword('weight_kind', 'survey')}."
            )
        return self.evident_kind
