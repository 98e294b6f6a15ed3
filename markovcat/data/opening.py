"""From what a user passes as data to a table."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence, ValuesView
from pathlib import Path
from typing import Any

import numpy as np

from markovcat.data.options import Options
from markovcat.data.source import Coded, DataColumn, Source, coded, from_array
from markovcat.errors import MarkovError


class ColumnMapping(Source):
    """A mapping from names to columns, such as `model.sample` returns."""

    def __init__(self, data: Mapping[Any, Any], label: str) -> None:
        super().__init__(list(data), label)
        self.data = data

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        columns = {name: self._column(name) for name in names}
        lengths = {len(c.codes if isinstance(c, Coded) else c): n for n, c in columns.items()}
        if len(lengths) > 1:
            sizes = " and ".join(f"{name!r} has {size}" for size, name in lengths.items())
            raise MarkovError(f"The columns differ in length: {sizes}. Give each one value a row.")
        return columns

    def _column(self, name: str) -> DataColumn:
        cells = self.data[self.key(name)]
        try:
            cells = list(cells) if isinstance(cells, Iterator | ValuesView) else cells
            if isinstance(cells, list) and cells and isinstance(cells[0], str | tuple):
                return coded(cells)
            array = np.asanyarray(cells)
            if array.ndim == 2 and array.shape[1] == 1:
                array = array[:, 0]
            if array.ndim == 1 and array.dtype.kind == "U" and not isinstance(cells, np.ndarray):
                return coded(list(cells))  # NumPy has made text of everything, even of NaN
            if array.ndim == 1:
                return from_array(array)
        except (TypeError, ValueError):
            pass
        raise MarkovError(f"{name!r} in {self.label} is no column. Give it one plain value a row.")


def open_source(data: Any, wanted: Collection[str], options: Options, label: str) -> Source:
    """The table that a path, a frame or a mapping of columns holds."""
    if isinstance(data, str | os.PathLike):
        from markovcat.data.files.paths import open_file

        return open_file(Path(os.path.expanduser(data)), wanted, options)
    if isinstance(data, Mapping):
        return ColumnMapping(data, label)
    if "duckdb" in sys.modules and isinstance(data, sys.modules["duckdb"].DuckDBPyRelation):
        from markovcat.data.database import DuckDBTable, reading

        with reading(label):
            return DuckDBTable(data, label)
    import narwhals as nw

    from markovcat.data.frames import Frame, LazyFrame

    if nw.dependencies.is_pandas_dataframe(data):
        indexed = [name for name in data.index.names if name in wanted and name not in data]
        data = data.reset_index(indexed) if indexed else data

    try:
        frame = nw.from_native(data)
    except TypeError as error:
        raise MarkovError(
            f"Cannot read data from a {type(data).__name__}. Give the path of a data file, "
            f"a data frame, or a mapping from names to columns."
        ) from error
    except nw.exceptions.DuplicateError as error:
        reason = " ".join(str(error).split())
        raise MarkovError(f"Two columns of {label} share a name. Rename one. {reason}") from error
    return LazyFrame(frame, label) if isinstance(frame, nw.LazyFrame) else Frame(frame, label)
