"""A table of discrete columns that stays in its engine, which counts the rows."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from markovcat.data.cells import missing_numbers
from markovcat.data.dataset import Dataset, ReadColumn, gaps_of
from markovcat.data.options import Options
from markovcat.data.source import Array, Engine
from markovcat.data.weighted_rows import WeightedRows

CELLS_PER_QUERY = 4096  # small tables share one group-by, since each query has a fixed cost


def can_count(engine: Engine, options: Options) -> bool:
    """Whether counts are all that is needed, and the engine can add up any weights."""
    if not options.discrete or options.cluster:
        return False
    return not options.weights or (
        engine.holds_numbers(options.weights) and (engine.typed or not missing_numbers(options))
    )


class Counted(Dataset):
    """Each distinct row comes once, with the number of rows that it stands for."""

    source: Engine

    def _fetch(self, states_of: Sequence[str]) -> None:
        """Learn the states and the gaps of each column from the engine, without its rows."""
        engine = self.source
        self.gaps: dict[str, list[Any]] = {}
        for name in (*self.names, *states_of):
            keys, sizes, *_ = engine.group([name], {}, None)
            column = self.found[name] = self._read(name, keys[name])
            self.size = self.used = self.total = int(sizes.sum())
            rows = gaps_of(column)
            if name in self.names and rows is not None and isinstance(column, ReadColumn):
                self.missing[name] = int(sizes[rows].sum())
                absent = [raw for raw, cell in zip(column.raw, column.cells) if cell is None]
                self.gaps[name] = [raw for raw in absent if raw is not None and raw == raw]
        if self.weights:
            weighed = {self.weights: missing_numbers(self.options)}
            self.gaps |= weighed
            if lost := self.size - int(engine.group(self.names[:1], weighed, None).size.sum()):
                self.missing[self.weights] = lost
        if self.gaps:
            groups = engine.group(self.names[:1], self.gaps, self.weights)
            self.used = int(groups.size.sum())
            self.total = float((groups.size if groups.total is None else groups.total).sum())
            if self.used and groups.least is not None and groups.total is not None:
                self._check_weights(groups.least, groups.total)
        self._refuse_empty()
        if self.options.keep_gaps:
            self.gaps = {name: gaps for name, gaps in self.gaps.items() if name == self.weights}
        if self.missing.keys() & self.gaps:
            for name in self.names:
                self.found[name] = self._known(
                    name, engine.group([name], self.gaps, None).keys[name]
                )

    def part(self, names: Sequence[str]) -> WeightedRows:
        keys, size, total, squares, _ = self.source.group(names, self.gaps, self.weights)
        found = {name: self._known(name, keys[name]) for name in names}
        return self._rows(found, size, size.astype(float) if total is None else total, squares)

    @cached_property
    def rows(self) -> WeightedRows:
        return self.part(self.names)

    def tallies(self, tables: Sequence[Sequence[str]]) -> list[Array]:
        shapes = [self.shape(names) for names in tables]
        batches: list[tuple[dict[str, int], list[int]]] = []
        for number, (names, shape) in enumerate(zip(tables, shapes)):
            sizes = dict(zip(names, shape))
            if not batches or math.prod((batches[-1][0] | sizes).values()) > CELLS_PER_QUERY:
                batches.append(({}, []))
            batches[-1][0].update(sizes)
            batches[-1][1].append(number)
        counts = []
        for sizes, numbers in batches:
            rows = self.part(list(sizes))
            counts += [rows.tally(tables[number], shapes[number]) for number in numbers]
        return counts
