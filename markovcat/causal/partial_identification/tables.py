"""From a graph and data to programs: the fullest first, then ones that leave variables out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from graphlib import TopologicalSorter
from itertools import islice
from math import prod
from typing import Any, NamedTuple, TypeVar

from markovcat.bounds_checker.program import Counts, Program, columns
from markovcat.bounds_checker.responses import MAX_PATTERNS, Structure, require_few
from markovcat.causal.partial_identification.relevance import (
    indispensable,
    monotone_edges,
    projected,
)
from markovcat.data.datasets import Data, keyed_tables, read_data
from markovcat.data.opening import open_source
from markovcat.data.options import Options
from markovcat.data.source import Source
from markovcat.data.variables import NeedsFamily
from markovcat.errors import MarkovError, TooLargeError
from markovcat.estimation.gaps import require_complete_rows_to_serve
from markovcat.estimation.method import split_options
from markovcat.graphs.instruments import instruments
from markovcat.graphs.marks import check_selection
from markovcat.graphs.mixed_graph import Edge, MixedGraph
from markovcat.graphs.roles import visible
from markovcat.keywords import keyword
from markovcat.names import listing, state_key
from markovcat.progress import working
from markovcat.questions.laws import Law
from markovcat.questions.terms import Contrast, Term

T = TypeVar("T")

MAX_VARIABLES = 40


def _structure(graph: MixedGraph, data: Data, monotone: Sequence[Edge]) -> Structure:
    seen, causes = projected(graph, data.variables)
    # Variables with few confounders come first, so that their margins are among the facts.
    sorter, ready, order = TopologicalSorter(seen.parents), list[str](), []
    sorter.prepare()
    while ready := sorted([*ready, *sorter.get_ready()], key=lambda v: len(seen.siblings[v])):
        order.append(ready.pop(0))
        sorter.done(order[-1])
    states = {name: tuple(map(str, data.variables[name].states)) for name in order}
    return Structure(states, {name: seen.parents[name] for name in order}, causes, monotone)


class Tabulation(NamedTuple):
    """A program, the data that it was made from, and the measured variables that it lacks."""

    program: Program
    data: Data
    left_out: tuple[str, ...]

    def spelt(self, question: Term | Contrast) -> Term | Contrast:
        """A question with its states as the data spell them."""

        def known(name: str, state: str | None) -> str:
            column = self.data.variables[name]
            return str(column.decode(column.encode(state)))

        return question.restated(known)


@dataclass
class Tables:
    """The open tables of the laws at hand. A plain table has every variable that is a column."""

    graph: MixedGraph
    question: Term | Contrast
    monotone: Sequence[Edge]
    sources: Mapping[Law, Source]
    options: Options

    def __post_init__(self) -> None:
        self.measured = {name for law in self.sources for name in columns(law)}
        self.needed = indispensable(self.graph, self.question, self.monotone)
        self.needed.update(name for law in self.sources for name in law.intervened + law.given)

    def _choices(self) -> Iterator[set[str]]:
        """Sets of variables that give wider and wider bounds, from smaller and smaller programs."""
        graph, needed, terms = self.graph, self.needed, self.question.terms
        yield self.measured | needed
        yield graph.ancestors(needed) & self.measured | needed
        treatments = {each.name for term in terms for each in term.settings}
        outcomes = {each.name for term in terms for each in term.outcome} - treatments
        found = instruments(graph, graph.sorted(treatments), graph.sorted(outcomes))
        usable = [s for name, given in found.items() if (s := {name, *given}) <= self.measured]
        yield from (needed | names for names in usable[:3])
        yield needed

    def fullest(
        self,
        solve: Callable[[Tabulation], T],
        tries: int | None = None,
        most_cells: int | None = None,
    ) -> T:
        """The answer from the first program that is within the limits."""
        refusals: dict[frozenset[str], TooLargeError] = {}
        for names in map(frozenset, islice(self._choices(), tries)):
            try:
                if names not in refusals:
                    return solve(self._read(names, most_cells))
            except TooLargeError as error:
                refusals[names] = error
        raise refusals.popitem()[1]

    def _data(self, names: Collection[str], options: Options) -> Data:
        sources: dict[Law, Source] = {}
        for law, source in self.sources.items():
            if kept := tuple(name for name in law.measured if name in names):
                sources.setdefault(replace(law, measured=kept), source)
        unmeasured = self.graph.sorted(set(names) - self.measured)
        data = read_data(sources, {law: columns(law) for law in sources}, unmeasured, options)
        for law, source in sources.items():
            if data.sets[law].missing:
                given = [*law.intervened, *law.given, *self._randomised(law.measured)]
                require_complete_rows_to_serve(law, source, given, options)
        return data

    def _randomised(self, names: Sequence[str]) -> list[str]:
        """Variables without causes that reach the outcome only through what is set.

        The answer does not depend on their law, so gaps may depend on them.
        """
        graph, terms = self.graph.projection, self.question.terms
        if any(term.given or v.settings for term in terms for v in term.outcome):
            return []
        acting = {
            name
            for term in terms
            for name in graph.do([v.name for v in term.do]).ancestors(v.name for v in term.outcome)
        }
        return [n for n in names if not (n in acting or graph.parents[n] or graph.siblings[n])]

    def _is_discrete(self, name: str) -> bool:
        holding = {law: source for law, source in self.sources.items() if name in columns(law)}
        options = replace(self.options, categorical=(), states={}, weights=None, unweighted=True)
        try:
            if holding and not self.options.declares(name):
                read_data(holding, dict.fromkeys(holding, (name,)), (), options)
        except NeedsFamily:
            return False
        return True

    def _read(self, names: frozenset[str], most_cells: int | None) -> Tabulation:
        """The program over some variables, less those that are measurements."""
        require_few(len(names), MAX_VARIABLES, "variables")
        try:
            data = self._data(names, self.options)
        except NeedsFamily:
            continuous = {name for name in names if not self._is_discrete(name)}
            if not continuous or continuous & self.needed:
                culprits = self.graph.sorted(continuous & self.needed or names)
                raise MarkovError(
                    f"Bounds are for discrete variables, and {listing(culprits)} looks continuous. "
                    f"Group its values, or pass {keyword('categorical', culprits[0])}. With an "
                    f"instrument and a linear effect, two-stage least squares gives an estimate."
                ) from None
            return self._read(names - continuous, most_cells)
        # A small sample may show only one state of a binary variable.
        pairs = {state_key(s): pair for pair in ((0, 1), (False, True)) for s in pair}
        alone = {n: state_key(v.states[0]) for n, v in data.variables.items() if not v.states[1:]}
        if completed := {name: pairs[key] for name, key in alone.items() if key in pairs}:
            states = {**completed, **self.options.states}
            data = self._data(names, replace(self.options, states=states))
        cells = prod(len(variable.states) for variable in data.variables.values())
        require_few(cells, most_cells or cells, "combinations of states")
        self._require_order(data)
        counts = {law: _counts(law, data) for law in data.sets}
        program = Program.of(_structure(self.graph, data, self.monotone), counts)
        return Tabulation(program, data, self.graph.sorted(self.measured - names))

    def _require_order(self, data: Data) -> None:
        """Words sort by their spelling, which says nothing of which is the greater."""
        for name in (name for edge in self.monotone for name in edge):
            cells = data.variables[name].cells or ()
            usual = [cell.key.lower() for cell in cells] in (["no", "yes"], ["false", "true"])
            numbers = all(cell.number is not None for cell in cells)
            if not (usual or numbers or name in self.options.states):
                raise MarkovError(
                    f"Monotonicity needs the order of the states of {name!r}. List them from low "
                    f"to high in {keyword('states', {name: [...]})}."
                )


def _counts(law: Law, data: Data) -> Counts:
    rows = data.sets[law].units
    require_few(len(rows), 5 * MAX_PATTERNS, "different rows")
    states = zip(*(rows.columns[name].tolist() for name in columns(law)))
    # The shortest decimal of a weight is what the user wrote: 0.32 is 8/25.
    return {at: Fraction(repr(count)) for at, count in zip(states, rows.weights.tolist()) if count}


def _by_law(data: object, graph: MixedGraph, listed: Sequence[Law]) -> Iterator[tuple[Law, object]]:
    """Each table with its law. A key that names no columns stands for the `listed` laws like it."""
    for key, table in keyed_tables(data, graph.parents):
        alike = [law for law in listed if set(law.intervened) == set(key.intervened)]
        if key.measured or not listed or (alike and not any(law.given for law in alike)):
            yield key, table
        elif alike:
            yield from ((law, table) for law in alike)
        else:
            raise MarkovError(f"Key each table by its law, as in {{{str(listed[0])!r}: table}}.")


def _unselected(graph: MixedGraph, law: Law) -> Law:
    """What a table of selected units still tells: the law given what decides the selection."""
    selected = graph.marks.get("selected", ())
    deciding = {parent for name in selected for parent in graph.parents[name]}
    if rest := tuple(n for n in law.measured if n not in deciding and n not in selected):
        given = (*law.given, *(name for name in law.measured if name in deciding))
        law = replace(law, measured=rest, given=given)
    check_selection(graph.do(law.intervened), law.measured, law.given)
    return law


@contextmanager
def open_tables(
    graph: MixedGraph, question: Term | Contrast, keywords: Mapping[str, Any]
) -> Iterator[Tables]:
    options = split_options(keywords)[0]
    monotone = monotone_edges(graph, keywords.get("monotone", ()))
    with working("Bounding"), ExitStack() as cleanup:
        sources: dict[Law, Source] = {}
        for law, table in _by_law(keywords["data"], graph, keywords.get("listed", ())):
            if not law.is_plain:
                raise MarkovError(
                    f"Bounds take laws of the whole target population, and {law} is none. Leave "
                    f"it out, or identify the effect with it."
                )
            visible(graph, columns(law), "in a law", True)
            unset = [name for name in graph.inputs if name not in law.intervened]
            law = Law(
                tuple(name for name in law.measured if name not in unset),
                (*law.intervened, *unset),
                tuple(name for name in law.given if name not in unset),
            )
            wanted = [*(columns(law) if law.measured else graph.projection.nodes), *options.design]
            label = f"the data of {law}" if law.measured else "the data"
            source = open_source(table, wanted, options, label)
            cleanup.callback(source.close)
            present = [n for n in graph.observed if n in source and n not in law.intervened]
            law = replace(law, measured=law.measured or tuple(present) or graph.observed[:1])
            law = _unselected(graph, law)
            if sources.setdefault(law, source) is not source:
                raise MarkovError(f"Two keys of the data name {law}. Join their tables.")
        yield Tables(graph, question, monotone, sources, options)
