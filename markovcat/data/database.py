"""Tables that DuckDB counts: Parquet files, CSV files, and the user's own relations.

No name or path that a user wrote is ever part of a statement. Columns go by position, paths are
parameters with their wildcards escaped, and values are constant expressions.
"""

from __future__ import annotations

import atexit
import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from markovcat.data.source import (
    BATCH_ROWS,
    MAX_STATES,
    DataColumn,
    Engine,
    Gaps,
    Groups,
    coded,
    from_array,
    type_error,
)
from markovcat.errors import FormatError, MarkovError

_NUMERIC = {"float", "double", "decimal", "tinyint", "smallint", "integer", "bigint", "hugeint"}
_PLAIN_NUMBER = r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*"


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Report what DuckDB finds wrong with a table as a fault of that table."""
    try:
        yield
    except duckdb.ConnectionException as error:
        raise MarkovError(
            f"Cannot read {label}: its DuckDB connection is closed. Keep the connection in a "
            f"variable while the relation is in use."
        ) from error
    except (duckdb.Error, OSError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise FormatError(f"Cannot read {label}: {reason}. Check that it is whole.") from error


@cache
def _database(process: int) -> tuple[duckdb.DuckDBPyConnection, TemporaryDirectory[str]]:
    """A private database that fetches no extension, and the folder to which it may spill.

    Starting one takes as long as reading a small file, so each process keeps its own.
    """
    folder = TemporaryDirectory(prefix="markovcat-")
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": folder.name,
        }
    )
    # Left on, this cache would keep every page of a Parquet file in memory.
    database.execute("SET GLOBAL enable_external_file_cache = false").fetchall()
    atexit.register(folder.cleanup)
    return database, folder


def connect() -> duckdb.DuckDBPyConnection:
    """A connection whose variables and temporary tables are its own, and end with it."""
    return _database(os.getpid())[0].cursor()


def literal(path: Path) -> str:
    """A local path as DuckDB must be given it, to take it for neither a pattern nor an address."""
    text = path.resolve().as_posix()
    if "\\" in text and glob.has_magic(text):
        raise MarkovError(f"Cannot read {path}: it has a backslash and one of *?[. Rename it.")
    return glob.escape(text)


class DuckDBTable(Engine):
    """A DuckDB relation. `places` says which columns of `header` it has, if not all.

    `counts` has the rows for each cell of those columns that have been counted already.
    """

    def __init__(
        self,
        relation: Any,
        label: str,
        header: Sequence[str] | None = None,
        places: Sequence[int] | None = None,
        cleanup: ExitStack | None = None,
    ) -> None:
        super().__init__(relation.columns if header is None else header, label)
        self.relation, self.cleanup = relation, cleanup
        places = range(len(self.header)) if places is None else places
        self.counts: dict[int, dict[str | None, int]] = {}
        self.types = dict(zip(places, relation.types))
        self.numbers = {place: number for number, place in enumerate(places, 1)}

    def _kind(self, name: str) -> str:
        kind: str = self.types[self.place(name)].id
        return kind.removeprefix("u") if kind.removeprefix("u") in _NUMERIC else kind

    def _select(self, names: Sequence[str], gaps: Gaps, numbers: Sequence[str] = ()) -> Any:
        """The complete rows, with the columns named by position."""
        terms = []
        for name in dict.fromkeys((*names, *gaps)):
            kind, place = self._kind(name), self.place(name)
            if kind not in (*_NUMERIC, "boolean", "varchar", "enum", "uuid", "null"):
                raise type_error(name, self.types[place])
            as_number = name in numbers or kind == "decimal"
            cast = "::DOUBLE" if as_number else "" if kind in (*_NUMERIC, "boolean") else "::TEXT"
            terms.append(f"(#{self.numbers[place]}){cast} AS c{place}")
        with reading(self.label):
            relation = self.relation.project(", ".join(terms))
        tests = [f"c{self.place(name)} IS NOT NULL" for name in gaps]
        floats = [name for name in gaps if self._kind(name) in ("float", "double")]
        tests += [f"NOT isnan(c{self.place(name)})" for name in floats]
        relation = relation.filter(" AND ".join(tests)) if tests else relation
        for name, values in gaps.items():
            if values:
                column = duckdb.ColumnExpression(f"c{self.place(name)}")
                relation = relation.filter(column.isnotin(*map(duckdb.ConstantExpression, values)))
        return relation

    def _run(self, relation: Any) -> list[Any]:
        with reading(self.label):
            return list(relation.fetchnumpy().values())

    def categories(self, name: str) -> list[Any] | None:
        return [] if self._kind(name) == "enum" else None

    def holds_numbers(self, name: str) -> bool:
        if self.typed or self.doubtful_points:
            return self._kind(name) in _NUMERIC
        plain = f"bool_and(regexp_full_match(c{self.place(name)}, '{_PLAIN_NUMBER}'))"
        return bool(self._run(self._select([name], {}).aggregate(plain))[0][0])

    def _every_row(self, names: Sequence[str], numbers: Sequence[str]) -> Any:
        cast = [name for name in numbers if not self.typed and self.holds_numbers(name)]
        return self._select(names, {}, cast)

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        return dict(zip(names, map(from_array, self._run(self._every_row(names, numbers)))))

    def batches(
        self, names: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[dict[str, DataColumn]]:
        if not find_spec("pyarrow"):  # DuckDB streams through Arrow alone
            yield self.fetch(names, numbers)
            return
        import narwhals as nw
        import pyarrow as pa

        from markovcat.data.frames import from_series

        with reading(self.label):
            for batch in self._every_row(names, numbers).arrow(BATCH_ROWS):
                table = nw.from_native(pa.Table.from_batches([batch]), eager_only=True)
                yield dict(zip(names, map(from_series, table.iter_columns())))

    def group(self, names: Sequence[str], gaps: Gaps, weights: str | None) -> Groups:
        counts = self.counts.get(self.place(names[0]))
        if counts and len(names) == 1 and not (gaps or weights):
            return Groups({names[0]: coded(list(counts))}, np.array(list(counts.values())))
        keys = ", ".join(f"c{self.place(name)}" for name in names)
        sums = "count(*)"
        if weights:
            weight = f"c{self.place(weights)}::DOUBLE"
            sums += f", fsum({weight}), fsum({weight} * {weight}), min({weight})"
        relation = self._select([*names, weights] if weights else names, gaps)
        groups = relation.aggregate(f"{keys}, {sums}", keys)
        arrays = self._run(groups.limit(MAX_STATES + 1) if len(names) == 1 else groups)
        return Groups(dict(zip(names, map(from_array, arrays))), *arrays[len(names) :])

    def size(self) -> int:
        with reading(self.label):
            return int(self.relation.aggregate("count(*)").fetchall()[0][0])

    def close(self) -> None:
        if self.cleanup:
            self.cleanup.close()
