"""The conditional independences that a graph implies, tested against data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from markovcat.data.dataset import MAX_CELLS, Dataset, NoRows
from markovcat.data.datasets import Usage, open_sources
from markovcat.data.variables import is_measurement
from markovcat.data.weighted_rows import WeightedRows
from markovcat.errors import MarkovError, TooLargeError
from markovcat.estimation.diagnostics import Diagnostics
from markovcat.estimation.gaps import read_as_it_comes
from markovcat.estimation.method import check_fraction, split_options
from markovcat.graphs.marks import independences_in_data
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import listing
from markovcat.progress import working
from markovcat.proofs import g_test
from markovcat.questions.laws import Law
from markovcat.verdict import Verdict

MAX_TESTS = 50_000
SHOWN = 20

_VERDICTS = {
    True: "No contradiction found",
    False: "The data contradict the graph",
    None: "The data cannot tell",
}

_OBSERVATION = Law(())


@dataclass(frozen=True)
class Implication:
    """`first ⊥ second | given`, tested on `rows` rows. With no variation there is no p-value.

    The conditions in `fitted` are continuous, so their effects were removed by regression.
    """

    first: str
    second: str
    given: tuple[str, ...]
    rows: int
    p_value: float | None
    adjusted: float | None = None
    rejected: bool = False
    fitted: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.first} ⊥ {self.second}{' | ' * bool(self.given)}{', '.join(self.given)}"


@dataclass(frozen=True, repr=False)
class Implications(Verdict):
    """Every test, the smallest p-value first. It is truthy if the data do not contradict the graph.

    A true graph is rejected with a chance of about `alpha` at most.
    """

    tests: tuple[Implication, ...]
    alpha: float
    diagnostics: Diagnostics

    @property
    def rejected(self) -> tuple[Implication, ...]:
        """The independences that the data contradict, after correction."""
        return tuple(test for test in self.tests if test.rejected)

    @property
    def consistent(self) -> bool:
        """Whether no test rejects. That does not show the graph to be right."""
        return not self.rejected

    @property
    def holds(self) -> bool | None:
        """As `consistent`, but `None` if there are independences and none could be tested."""
        untested = self.tests and all(test.p_value is None for test in self.tests)
        return None if untested else self.consistent

    def to_dict(self) -> dict[str, Any]:
        """The results as plain data, ready for JSON."""
        return {
            "consistent": self.consistent,
            "holds": self.holds,
            "alpha": self.alpha,
            "tests": [asdict(test) for test in self.tests],
            "diagnostics": self.diagnostics.to_dict(),
        }

    def __repr__(self) -> str:
        if not self.tests:
            return "The graph implies no conditional independence, so there is nothing to test."
        made = [test for test in self.tests if test.p_value is not None]
        shown = made[: max(SHOWN, len(self.rejected))]
        width = max((len(str(test)) for test in shown), default=0)
        lines = [f"{'':{width}}  {'p':10}adjusted"] if shown else []
        for test in shown:
            numbers = f"{test.p_value:<10.3g}{test.adjusted:<10.3g}"
            lines.append(f"{test!s:{width}}  {numbers}{'rejected' * test.rejected}".rstrip())
        if len(made) > len(shown):
            lines.append(f"... and {len(made) - len(shown):,} more with larger p-values")
        verdict = _VERDICTS[self.holds]
        lines.append(
            f"{verdict}: {len(self.rejected):,} of {len(made):,} implied independences rejected "
            f"at the level {self.alpha:g}, with Holm's correction."
        )
        return "\n".join(lines + self.diagnostics.notes)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment of p-values that are in rising order.

    >>> holm([0.01, 0.25, 0.3])
    [0.03, 0.5, 0.5]
    """
    scaled = np.array(p_values) * np.arange(len(p_values), 0, -1)
    return list(map(float, np.maximum.accumulate(scaled).clip(max=1)))


class _Tester:
    def __init__(self, table: Dataset, seed: int) -> None:
        self.table, self.rng, self.seed = table, np.random.default_rng(seed), seed
        if table.weight_kind == "survey":
            raise MarkovError(
                "The tests hold for independent rows or counts of them, not for survey weights. "
                "Leave the weights out to test the sample as it is."
            )
        # Numbers with few values are tested as the categories that they are.
        self.levels: dict[str, Any] = {}
        self.measured: set[str] = set()
        for name, variable in table.variables.items():
            if variable.cells is None:
                values, self.levels[name] = np.unique(table.rows.columns[name], return_inverse=True)
                if is_measurement(values.tolist(), table.total):
                    self.measured.add(name)
                    del self.levels[name]

    def __call__(self, first: str, second: str, given: tuple[str, ...]) -> Implication:
        names = (first, second, *given)
        rows = self.table.part(names)
        rows = replace(rows, columns={n: self.levels.get(n, c) for n, c in rows.columns.items()})
        test = self._on_counts if self.measured.isdisjoint(names) else self._on_rows
        fitted = tuple(name for name in given if name in self.measured)
        return Implication(first, second, given, self.table.used, test(rows, *names), fitted=fitted)

    def _on_counts(self, rows: WeightedRows, first: str, second: str, *given: str) -> float | None:
        columns = [rows.combinations(given)[1], rows.columns[first], rows.columns[second]]
        shape = [int(column.max()) + 1 for column in columns]
        if np.prod(shape, dtype=float) > MAX_CELLS:
            raise TooLargeError(
                f"The test of {first!r} against {second!r} needs more than {MAX_CELLS:,} cells. "
                f"Group their states."
            )
        counts = replace(rows, columns=dict(zip("zxy", columns))).tally("zxy", shape)
        return g_test.p_value(counts, self.rng)

    def _on_rows(self, rows: WeightedRows, first: str, second: str, *given: str) -> float | None:
        from markovcat.proofs.significance import independence_test

        columns = (rows if rows.weight is None else rows.cases()).columns
        conditions = [columns[name] for name in given]
        try:
            result = independence_test([columns[first]], [columns[second]], conditions, self.seed)
        except MarkovError:  # too few rows share their conditions
            return None
        return result.p_value


def examine(
    graph: MixedGraph, data: object, alpha: float, keywords: Mapping[str, object]
) -> Implications:
    """Test every implied independence, each on the rows that are complete in its own columns."""
    check_fraction("alpha", alpha, 0.05)
    options, method = split_options(keywords)
    claims = list(islice(independences_in_data(graph), MAX_TESTS + 1))
    if len(claims) > MAX_TESTS:
        raise TooLargeError(
            f"The graph implies more than the limit of {MAX_TESTS:,} independences. Hide the "
            f"variables that are of no interest."
        )
    involved = {name for first, second, given in claims for name in (first, second, *given)}
    names = graph.sorted(involved) or graph.projection.nodes
    tests = []
    with open_sources(data, {_OBSERVATION: names}, (), options) as sources:
        source = sources[_OBSERVATION]

        def tester(columns: Sequence[str]) -> _Tester:
            return _Tester(read_as_it_comes(_OBSERVATION, source, columns, options), method.seed)

        try:
            whole = tester(names)
            size, missing, kind = whole.table.size, whole.table.missing, whole.table.weight_kind
        except NoRows as error:
            if not error.size or not claims:
                raise
            size, missing, kind = error.size, error.missing, None
        with working("Testing", len(claims), method.progress) as report:
            for first, second, given in claims:
                try:
                    own = tester((first, second, *given)) if missing else whole
                    tests.append(own(first, second, given))
                except NoRows:
                    tests.append(Implication(first, second, given, 0, None))
                report(len(tests))
    return _corrected(tests, alpha, Usage("observation", size, size, missing, kind))


def _corrected(tests: list[Implication], alpha: float, usage: Usage) -> Implications:
    made = sorted((t for t in tests if t.p_value is not None), key=lambda t: t.p_value or 0.0)
    adjusted = holm([test.p_value or 0.0 for test in made])
    made = [replace(test, adjusted=p, rejected=p <= alpha) for test, p in zip(made, adjusted)]
    idle, remarks = [test for test in tests if test.p_value is None], []
    if fitted := dict.fromkeys(name for test in made if test.rejected for name in test.fitted):
        remarks.append(
            f"A rejection given {listing(fitted)} assumes effects that are smooth enough to be "
            f"fitted from these rows."
        )
    if usage.missing and tests:
        remarks.append(
            f"Each test leaves out the rows that lack one of its own variables: at most "
            f"{usage.rows - min(test.rows for test in tests):,} of {usage.rows:,}."
        )
    if idle:
        remarks.append(
            f"{len(idle):,} could not be tested, such as {idle[0]}: too few rows that agree in "
            f"the conditions differ in both variables."
        )
    return Implications((*made, *idle), alpha, Diagnostics((usage,), remarks=tuple(remarks)))
