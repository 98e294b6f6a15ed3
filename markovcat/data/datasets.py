"""The tables of the laws at hand, read together so that each variable has one list of states."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from markovcat.data.counted import Counted, can_count
from markovcat.data.covered import covered
from markovcat.data.dataset import Dataset, ReadColumn
from markovcat.data.opening import open_source
from markovcat.data.options import Options
from markovcat.data.source import Engine, Source
from markovcat.data.streamed import Streamed, can_stream
from markovcat.data.variables import DataVariable, describe
from markovcat.data.weighted_rows import WeightedRows
from markovcat.errors import MarkovError
from markovcat.names import as_names, state_key
from markovcat.questions.laws import Law
from markovcat.questions.parser import is_question, parse_term

_WEIGHT_NOTES = {
    "counts": "The weights were taken as counts: each stands for that many cases.",
    "survey": "The weights were taken as survey weights: each row is one case.",
}


@dataclass(frozen=True)
class Usage:
    """How much of one table was used. `missing` counts the gaps in each column that was read.

    `used` rows are complete. Where they are counts, `cases` has the same figures in cases.
    """

    law: str
    rows: int
    used: int
    missing: Mapping[str, int]
    weight_kind: str | None = None
    clusters: int | None = None
    cases: Usage | None = None

    def notes(self, whose: str) -> list[str]:
        notes = [_WEIGHT_NOTES[self.weight_kind]] if self.weight_kind else []
        if self.clusters:
            notes.append(f"The rows{whose} fall in {self.clusters:,} independent clusters.")
        whole, units = (self.cases, "cases") if self.cases else (self, "rows")
        if whole.used < whole.rows:
            columns = [f"{name} in {count:,}" for name, count in whole.missing.items()]
            shown = ", ".join(columns[:10]) + ", ..." * (len(columns) > 10)
            notes.append(
                f"{whole.rows - whole.used:,} of {whole.rows:,} {units}{whose} have missing values "
                f"({shown}), and are left out of the terms that read those."
            )
        return notes


@dataclass(frozen=True)
class Data:
    """The tables of the laws at hand, with one list of states for each variable."""

    sets: Mapping[Law, Dataset]
    variables: Mapping[str, DataVariable]

    @property
    def units(self) -> dict[Law, WeightedRows]:
        return {law: part.units for law, part in self.sets.items()}

    @property
    def surveys(self) -> frozenset[Law]:
        """The laws whose rows have survey weights."""
        return frozenset(law for law, table in self.sets.items() if table.weight_kind == "survey")

    def usage(self, with_kind: bool = False) -> tuple[Usage, ...]:
        """How many rows each table gave, and if that matters, the kind of its weights."""
        return tuple(_usage(_text(law), table, with_kind) for law, table in self.sets.items())


def _usage(law: str, table: Dataset, with_kind: bool) -> Usage:
    kind, cases = table.weight_kind if with_kind else None, None
    if table.missing.keys() & table.names and table.evident_kind == "counts":
        weights = table.units.weights
        missing = {name: round(weights[gaps].sum()) for name, gaps in table.units.gaps.items()}
        cases = Usage(law, round(weights.sum()), round(table.total), missing)
    clusters = None if table.clusters is None else int(table.clusters.max()) + 1
    return Usage(law, table.size, table.used, table.missing, kind, clusters, cases)


def _key(law: Law) -> str:
    return str(replace(law, selected=tuple(sorted(_selection(law)))))


def _text(law: Law) -> str:
    if not law.is_plain:
        return _key(law)
    return f"the experiment on {', '.join(law.intervened)}" if law.intervened else "observation"


def _law_of(key: Any, names: Collection[str]) -> Law:
    if isinstance(key, Law):
        return key
    return Law.of(parse_term(key, names)) if is_question(key, names) else Law((), as_names(key))


def _selection(law: Law) -> frozenset[tuple[str, str]]:
    """What selects the rows of a law's table. Indicators select only within it."""
    pairs = (pair for pair in law.selected if pair[0] not in law.indicators)
    return frozenset((name, state_key(state)) for name, state in pairs)


def _names(key: Law, law: Law, columns: Collection[str], one_selection: bool) -> bool:
    """Whether a key of the data may mean a law. A key that lists no variables is the target's."""
    if (key.population, set(key.intervened)) != (law.population, set(law.intervened)):
        return False
    if not key.measured:
        return one_selection or not _selection(law)
    conditions = {*law.given, *columns} - {*law.measured}
    return _selection(key) == _selection(law) and conditions.issuperset(key.given)


def keyed_tables(data: Any, names: Collection[str]) -> list[tuple[Law, Any]]:
    """Each table with its law, whose `measured` is empty if its key does not list them."""
    keyed = isinstance(data, Mapping) and (
        any(isinstance(key, tuple | Set | Law) for key in data)
        or (bool(data) and all(is_question(key, names) for key in data))
    )
    return [(_law_of(key, names), data[key]) for key in data] if keyed else [(Law(()), data)]


def _by_law(data: Any, reads: Mapping[Law, Collection[str]]) -> dict[Law, Any]:
    """The table of each law. A single table is taken for observation."""
    names = {name for law in reads for name in (*law.measured, *law.intervened, *law.given)}
    tables = keyed_tables(data, names)
    found, one_selection = {}, len(set(map(_selection, reads))) == 1
    for law, columns in reads.items():
        alike = [(key, table) for key, table in tables if _names(key, law, columns, one_selection)]
        exact = [
            table
            for key, table in alike
            if {*key.measured, *law.indicators} == set(law.measured)
            and set(key.proxies) == set(law.proxies)
            and set(key.given) >= set(law.given)
        ]
        serving = exact or [
            table
            for key, table in alike
            if not key.measured or {*key.measured, *law.intervened, *law.given} >= set(columns)
        ]
        if len(serving) > 1:
            raise MarkovError(f"Two keys of the data name {_text(law)}. Join their tables.")
        if not serving:
            short = all(k.is_plain for k in reads) and len({k.intervened for k in reads}) == len(
                reads
            )
            example = ", ".join(
                dict.fromkeys(f"{k.intervened if short else _key(k)!r}: table" for k in reads)
            )
            raise MarkovError(
                f"The estimand needs data from {_text(law)}, and none is given. Pass one table "
                f"for each law: {{{example}}}."
            )
        found[law] = serving[0]
    return found


@contextmanager
def open_sources(
    data: Any, reads: Mapping[Law, Collection[str]], states_of: Collection[str], options: Options
) -> Iterator[dict[Law, Source]]:
    """The table of each law in `reads`, with at least those columns and any of `states_of`."""
    with ExitStack() as cleanup:
        sources = {}
        for law, table in _by_law(data, reads).items():
            wanted = [*reads[law], *states_of, *options.design]
            wanted += [*dict(law.selected), *law.indicators, *law.proxies]
            label = f"the data of {_text(law)}" if len(reads) > 1 or law.intervened else "the data"
            source = open_source(table, wanted, options, label)
            cleanup.callback(source.close)
            sources[law] = covered(source, law, [*reads[law], *states_of], options)
        yield sources


def _variable(name: str, sets: Collection[Dataset], options: Options) -> DataVariable:
    holders = [part for part in sets if name in part.found]
    if holders and not any(isinstance(part.found[name], ReadColumn) for part in holders):
        return DataVariable(name)
    cells = [cell for part in holders for cell in part.values(name).present()]
    orders = [order for part in holders if (order := part.source.categories(name)) is not None]
    rows = sum(max(part.used, part.total) for part in holders)
    return describe(name, cells, rows, orders[0] if orders else None, options)


def _dataset(
    source: Source, names: Sequence[str], states_of: Sequence[str], options: Options
) -> Dataset:
    """The table of one law, which stays in its engine if it can."""
    if isinstance(source, Engine) and can_stream(source, [*names, *states_of], options):
        return Streamed(source, names, states_of, options)
    if isinstance(source, Engine) and can_count(source, options):
        return Counted(source, names, states_of, options)
    return Dataset(source, names, states_of, options)


def read_data(
    sources: Mapping[Law, Source],
    reads: Mapping[Law, Sequence[str]],
    states_of: Sequence[str],
    options: Options,
) -> Data:
    """Read the columns `reads` of each law, and the `states_of` others from any that has them."""
    for name in (*states_of, *options.categorical, *options.states):
        listed = name in states_of and name in options.states
        if not listed and not any(name in source for source in sources.values()):
            next(iter(sources.values())).place(name)
    sets = {
        law: _dataset(source, reads[law], [name for name in states_of if name in source], options)
        for law, source in sources.items()
    }
    names = dict.fromkeys(name for columns in (*reads.values(), states_of) for name in columns)
    variables = {name: _variable(name, sets.values(), options) for name in names}
    for part in sets.values():
        part.settle(variables)
    return Data(sets, variables)
