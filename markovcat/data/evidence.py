"""A table of cases to ask a model about, as positions of the model's states."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sized
from contextlib import closing, suppress
from typing import Any

import numpy as np

from markovcat.backends.finite.spaces import Space
from markovcat.data.cells import MARKERS, Cell, read_cell
from markovcat.data.opening import open_source
from markovcat.data.options import Options
from markovcat.data.source import Array, coded, column_name
from markovcat.data.weighted_rows import distinct_rows
from markovcat.errors import MarkovError
from markovcat.names import unknown

MISSING = -1

_AS_EVIDENCE = Options(evidence=True)
_MISSING_TO_PANDAS = {"", "none", "na", "n/a", "nan", "null"}  # in read_csv, by default


def patterns(places: Array) -> Iterator[tuple[list[bool], Any, Array]]:
    """Each set of variables that some cases observe, with those cases and what they observe.

    The cases are the columns of `places`.
    """
    count = places.shape[1]
    if count and places.min(initial=0) > MISSING:
        yield [True] * len(places), range(count), places
    elif count:
        observed = places != MISSING
        examples, which = distinct_rows(observed, count)
        groups = np.split(np.argsort(which, kind="stable"), np.bincount(which).cumsum()[:-1])
        for seen, rows in zip(observed.T[examples], groups):
            yield seen.tolist(), rows, places[seen].take(rows, axis=1)


def _alike(cell: Cell, state: Cell | None) -> bool:
    if state is None:
        return False
    return cell.key == state.key or (cell.number is not None and cell.number == state.number)


class EvidenceTable:
    """The named columns of a table. Its rows keep their order, even those with no value at all."""

    def __init__(self, data: Any, variables: Collection[str]) -> None:
        # The variables find the header of a file. The index of a frame is no evidence.
        wanted = variables if isinstance(data, str | os.PathLike) else ()
        source = open_source(data, wanted, _AS_EVIDENCE, "the evidence")
        with closing(source):
            header = map(str, source.header)
            names = [name if name in variables else column_name(name) for name in header]
            names = [name for name in names if name]
            for name in names:
                if name not in variables:
                    raise unknown(
                        "variable", name, variables, f"heading a column of {source.label}"
                    )
            fetched = source.fetch(names, ()) if names else {}
        self.columns = {name: coded(column) for name, column in fetched.items()}
        self.typed = source.typed
        if names:
            self.size = len(self.columns[names[0]].codes)
        else:
            self.size = len(data) if isinstance(data, Sized) and not wanted else 0

    def places(self, space: Space) -> Array:
        """For each row, the position of the variable's state, or `MISSING`."""
        values, codes = self.columns[space.name]
        codes, places = codes.astype(np.intp, copy=False), np.zeros(len(values), np.intp)
        for code in np.bincount(codes).nonzero()[0].tolist():
            places[code] = self._place(values[code], space)
        return places.take(codes)

    def _place(self, value: Any, space: Space) -> int:
        if isinstance(value, str | int) or read_cell(value):
            with suppress(MarkovError):
                return space.index(value)
        cell = read_cell(value)
        if cell:
            found = [i for i, state in enumerate(space.states) if _alike(cell, read_cell(state))]
            if found or cell.key.lower() not in MARKERS:
                return found[0] if len(found) == 1 else space.index(value)
        if not self.typed and not cell:  # an empty cell of a file is no misread state
            return MISSING
        for state in space.states:
            if str(state).lower() in _MISSING_TO_PANDAS:
                raise MarkovError(
                    f"The column {space.name!r} has missing values, which may be its state "
                    f"{state!r} misread. Give the path of a CSV file in which only the missing "
                    f"cells are empty, or ask about rows that lack this column separately."
                )
        return MISSING
