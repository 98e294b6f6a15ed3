"""A large table that stays in its engine, and is read batch by batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from markovcat.data.dataset import Dataset
from markovcat.data.options import Options
from markovcat.data.source import MAX_STATES, Engine
from markovcat.data.variables import DataVariable
from markovcat.data.weighted_rows import WeightedRows

KEPT_ROWS = 100_000
FEWEST_STREAMED = 300_000


def can_stream(engine: Engine, names: Sequence[str], options: Options) -> bool:
    """Whether the reader can do with batches, and the rows are many and alike."""
    alike = not options.cluster and (not options.weights or options.weight_kind == "survey")
    if not (options.streamed and alike and engine.size() >= FEWEST_STREAMED):
        return False
    texts = [name for name in (*names, *options.design) if not engine.holds_numbers(name)]
    sizes = (len(engine.group([name], {}, None).size) for name in texts)
    return options.weights not in texts and all(size <= MAX_STATES for size in sizes)


class Streamed(Dataset):
    """`rows` are only a random sample, for diagnostics. `batches` gives all, with their gaps."""

    source: Engine

    def _fetch(self, states_of: Sequence[str]) -> None:
        self.size = self.used = self.total = self.source.size()
        self._numeric = [
            n
            for n in (*self.needed, *states_of)
            if n in self.measured and self.source.holds_numbers(n)
        ]
        for name in (*self.names, *states_of):
            keys = {} if name in self._numeric else self.source.group([name], {}, None).keys
            self.found[name] = self._read(name, keys.get(name, np.empty(0)))

    def batches(self) -> Iterator[WeightedRows]:
        return (rows.take(~np.isnan(rows.weights)) for rows in self._batches())

    def _batches(self) -> Iterator[WeightedRows]:
        for columns in self.source.batches(self.needed, self._numeric):
            found = {
                name: (self._read if name in self._numeric else self._known)(name, column)
                for name, column in columns.items()
            }
            weight = self._numbers(self.weights, found.pop(self.weights)) if self.weights else None
            yield self._rows(found, None, weight, None if weight is None else weight**2)

    def settle(self, variables: Mapping[str, DataVariable]) -> None:
        """Count the gaps, check the weights and keep the sample, in one pass."""
        self.variables, self.used, self.total = variables, 0, 0.0
        rng, kept, missing = np.random.default_rng(0), [], Counter[str]()
        for rows in self._batches():
            weighed = ~np.isnan(rows.weights)
            missing.update({name: int(gaps.sum()) for name, gaps in rows.gaps.items()})
            missing[str(self.weights)] += int((~weighed).sum())
            complete = rows.weights[weighed & rows.seen(self.names)]
            self.used, self.total = self.used + len(complete), self.total + float(complete.sum())
            self._check_weights(rows.weights[weighed].min(initial=1, keepdims=True), np.ones(1))
            kept.append(rows.take(weighed & (rng.random(len(rows)) < KEPT_ROWS / self.size)))
        self.missing = dict(+missing)
        self._refuse_empty()
        self._check_weights(np.ones(1), np.array(self.total))
        columns = {name: np.concatenate([r.columns[name] for r in kept]) for name in self.names}
        gaps = {
            n: np.concatenate([~r.seen([n]) for r in kept]) for n in self.missing if n in columns
        }
        weight = np.concatenate([rows.weights for rows in kept])
        self.rows = WeightedRows(columns, None, weight, weight**2, gaps)
