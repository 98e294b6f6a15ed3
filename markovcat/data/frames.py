"""Data frames, through narwhals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from markovcat.data.source import (
    BATCH_ROWS,
    MAX_STATES,
    Coded,
    DataColumn,
    Engine,
    Gaps,
    Groups,
    Source,
    coded,
    from_array,
    type_error,
)


def from_series(series: Any) -> DataColumn:
    """The column that a narwhals series holds."""
    if series.dtype.is_nested() or series.dtype.is_temporal():
        raise type_error(series.name, series.dtype)
    if series.dtype == nw.Decimal:
        series = series.cast(nw.Float64)
    if series.dtype.is_numeric():
        return from_array(series.to_numpy())
    if series.implementation.is_pandas_like():
        try:
            codes, values = series.to_native().factorize(use_na_sentinel=False)
        except TypeError as error:
            raise type_error(series.name, series.dtype) from error
        return Coded([None if gap else v for v, gap in zip(values.tolist(), values.isna())], codes)
    if len(series) < 5000 or series.dtype == nw.Object:  # each step below has a fixed cost
        return coded(series.to_list())
    if series.dtype == nw.Boolean:
        return Coded([False, True, None], series.cast(nw.Int8).fill_null(2).to_numpy())
    series = series.cast(nw.String)
    values = series.drop_nulls().unique().to_list()
    if not values:
        return coded([None] * len(series))
    codes = series.fill_null(values[0]).replace_strict(
        values, range(len(values)), return_dtype=nw.Int32
    )
    return Coded(
        [*values, None], np.where(series.is_null().to_numpy(), len(values), codes.to_numpy())
    )


def _categories(kind: Any) -> list[Any] | None:
    return list(kind.categories) if kind == nw.Enum else [] if kind == nw.Categorical else None


class Frame(Source):
    """A frame in memory: pandas, Polars or Arrow."""

    def __init__(self, frame: Any, label: str) -> None:
        super().__init__(frame.columns, label)
        self.frame = frame

    def categories(self, name: str) -> list[Any] | None:
        series = self.frame.get_column(self.key(name))
        if series.implementation.is_pandas_like() and hasattr(series.to_native(), "cat"):
            return list(series.to_native().cat.categories)
        return _categories(series.dtype)

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        return {name: from_series(self.frame.get_column(self.key(name))) for name in names}


class LazyFrame(Engine):
    """A frame that is computed on demand: Dask or lazy Polars."""

    def __init__(self, frame: Any, label: str) -> None:
        self.frame, self.schema = frame, frame.collect_schema()
        super().__init__(self.schema.names(), label)

    def _select(self, names: Sequence[str], gaps: Gaps) -> Any:
        """The complete rows, with the columns named by position so that no name can collide."""
        alias = {name: f"c{self.place(name)}" for name in (*names, *gaps)}
        frame = self.frame.select(nw.nth(self.place(name)).alias(alias[name]) for name in alias)
        tests = [~nw.col(alias[name]).is_null() for name in gaps]
        tests += [~nw.col(alias[name]).is_nan() for name in gaps if self._type(name).is_float()]
        for name, values in gaps.items():
            column = nw.col(alias[name])
            tests += [(column.cast(nw.String) if type(v) is str else column) != v for v in values]
        frame = frame.filter(*tests) if tests else frame
        return frame.select(*dict.fromkeys(alias[name] for name in names))

    def _type(self, name: str) -> Any:
        return self.schema[self.key(name)]

    def _columns(self, frame: Any, names: Sequence[str]) -> dict[str, DataColumn]:
        return {
            name: from_series(frame.get_column(f"c{self.place(name)}").alias(name))
            for name in names
        }

    def categories(self, name: str) -> list[Any] | None:
        return _categories(self._type(name))

    def holds_numbers(self, name: str) -> bool:
        return bool(self._type(name).is_numeric())

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        return self._columns(self._select(names, {}).collect(), names)

    def batches(
        self, names: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[dict[str, DataColumn]]:
        frame = self._select(names, {})
        native = frame.to_native()
        if hasattr(native, "partitions"):  # Dask
            parts = (part.compute() for part in native.partitions)
        elif hasattr(native, "collect_batches"):  # Polars
            parts = native.collect_batches(chunk_size=BATCH_ROWS)
        else:
            parts = (part.collect() for part in [frame])
        for part in parts:
            yield self._columns(nw.from_native(part), names)

    def group(self, names: Sequence[str], gaps: Gaps, weights: str | None) -> Groups:
        frame = self._select([*names, weights] if weights else names, gaps)
        sums = {"size": nw.len()}
        if weights:
            weight = nw.col(f"c{self.place(weights)}").cast(nw.Float64)
            frame = frame.with_columns(w=weight, ww=weight * weight)
            sums |= {
                "total": nw.col("w").sum(),
                "squares": nw.col("ww").sum(),
                "least": nw.col("w").min(),
            }
        result = frame.group_by([f"c{self.place(name)}" for name in names]).agg(**sums).collect()
        result = result.head(MAX_STATES + 1) if len(names) == 1 else result
        return Groups(self._columns(result, names), *(result[name].to_numpy() for name in sums))

    def size(self) -> int:
        return int(self.frame.select(nw.len()).collect().item())
