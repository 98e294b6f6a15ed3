"""`family="learned"`: flexible regressions, for mixed and nonlinear data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from markovcat.backends.sampler import Simulation
from markovcat.backends.samples import Samples
from markovcat.data.datasets import Data
from markovcat.data.source import Array
from markovcat.data.variables import MOST_DOSES
from markovcat.errors import MarkovError, PositivityError
from markovcat.estimation.diagnostics import Diagnostics
from markovcat.estimation.difference import MeanLabel, interval_text
from markovcat.estimation.family import Family, FittedKernel
from markovcat.estimation.gaussian.composite import LinearEstimand
from markovcat.estimation.learning.conditional_laws import ChainedLaw
from markovcat.estimation.learning.g_computation import GComputation
from markovcat.estimation.learning.one_step import OneStep
from markovcat.estimation.learning.scikit import one_thread, require_method
from markovcat.estimation.learning.steps import Steps
from markovcat.estimation.method import Method
from markovcat.estimation.nuisances import Nuisance
from markovcat.estimation.overlap import overlap_search
from markovcat.estimation.ports import Request, Setting, has_levels
from markovcat.estimation.uncertainty.bootstrap import Sample
from markovcat.estimation.uncertainty.means import Analysis, Means
from markovcat.files import PathLike
from markovcat.keywords import keyword
from markovcat.names import listing
from markovcat.wiring.core import Wiring, definitions

if TYPE_CHECKING:
    from markovcat.drawing import Figure

DRAWS = 20_000  # the fewest behind a simulated mean
DRAWS_PER_RESAMPLE = 2_000
MOST_DRAWS = 200_000
FEWEST_ROWS = 20
ROWS_FOR_THREADS = 50_000


class Learned(Family):
    name = "learned"
    resamples = 200

    def __init__(
        self, estimand: Wiring, nuisances: Sequence[Nuisance], data: Data, method: Method
    ) -> None:
        super().__init__(estimand, nuisances, data, method)
        if method.regressor is not None:
            require_method(method.regressor, "regressor")
        if method.classifier is not None:
            require_method(method.classifier, "classifier")
        for part in data.sets.values():
            if (part.total if part.weight_kind == "counts" else part.used) < FEWEST_ROWS:
                raise MarkovError(
                    f"{keyword('family', 'learned')} needs {FEWEST_ROWS} complete rows, and "
                    f"{part.source.label} has {part.used}. Give more, or pass "
                    f"{keyword('family', 'gaussian')}."
                )
        self.surveys, self.levels = data.surveys, self._levels(data)
        self._linear = None
        if not method.kernels:
            linear = LinearEstimand(estimand, nuisances, self.variables, data, {})
            self._linear = partial(linear.at, linear.fit(data.units))

    def _levels(self, data: Data) -> dict[str, Array]:
        """The values of each variable that has few."""
        levels = {n: np.arange(len(v.cells)) for n, v in self.variables.items() if v.cells}
        for table in data.sets.values():
            for name in table.names:
                column = table.rows.columns[name][table.rows.weights_of([name]) > 0]
                cases = table.total if table.weight_kind == "counts" else len(column)
                if name not in levels and has_levels(self.variables[name], column):
                    values = np.unique(column)
                    if len(values) <= min(MOST_DOSES, cases / 10):
                        levels[name] = values
        return levels

    def _cases(self, data: Data) -> Sample:
        # How much a model smooths depends on the number of cases, so counts are written out.
        return {
            law: table.rows.cases() if table.weight_kind == "counts" else table.rows
            for law, table in data.sets.items()
        }

    def running(self, data: Data) -> AbstractContextManager[object]:
        """Small fits get one thread: several gain nothing, and on a busy machine they stall."""
        most = max(table.size for table in data.sets.values())
        if (
            self.method.regressor is None
            and self.method.classifier is None
            and most < ROWS_FOR_THREADS
        ):
            return one_thread()
        return super().running(data)

    def require_variation(self, setting: Setting) -> None:
        """A penalised model has an answer even if the treatment never varies by itself."""
        for wire, (name, value) in enumerate(zip(self.estimand.dom, setting)):
            seen = list(self.levels.get(name, ())) if wire in self.estimand.read else []
            if len(seen) == 2 and not seen[0] <= value <= seen[1]:
                raise PositivityError(
                    f"{name!r} is only ever {seen[0]:g} or {seen[1]:g} in the data, so they say "
                    f"nothing of {value:g}. Ask about one of those values."
                )
        if self._linear is not None:
            self._linear(setting)

    def simulation(self, sample: Sample, fewest: int) -> tuple[Simulation, int]:
        """The fitted estimand, and how often to draw it."""
        size = int(np.clip(2 * max(map(len, sample.values())), fewest, MOST_DRAWS))
        varied = [
            *self.estimand.dom,
            *(n for box in definitions(self.estimand) if box.kind == "kernel" for n in box.cod),
        ]
        fit = partial(ChainedLaw, self.variables, varied, self.method)
        return GComputation(self, sample, fit, size).simulate(self.estimand), size

    def _simulated(self, requests: Sequence[Request], sample: Sample, fewest: int) -> Analysis:
        (simulation, size), means = self.simulation(sample, fewest), []
        for setting, target in requests:
            # With one seed for all settings, most of the Monte Carlo noise cancels.
            column = simulation.sample(size, *setting, seed=self.method.seed)[target.position]
            means.append(
                np.mean(column if target.scores is None else target.scores[column.astype(int)])
            )
        return Analysis(np.array([means, means]), np.full(len(means), np.inf), sample)

    def means(self, requests: Sequence[Request], sample: Sample, fewest: int = DRAWS) -> Analysis:
        """The one-step estimates, or simulated ones where there are none."""
        levels = dict(self.levels)
        for request in requests:
            self.require_variation(request.setting)
            for name, value in zip(self.estimand.dom, request.setting):
                if name in levels and value not in levels[name]:  # a dose between the levels
                    del levels[name]
        steps = Steps(self.estimand, self.nuisances, levels)
        if steps.conditions_on_a_measurement:
            found = self._simulated(requests, sample, fewest)
        else:
            found = OneStep(self, steps, sample, levels).analyse(requests)
        for i, (setting, target) in enumerate(requests):
            if not self.is_probability(target, sample):
                found.cases[i] = np.inf
                continue
            found.bounds[:, i] = found.bounds[:, i].clip(0, 1)
            if found.cases[i] == np.inf:
                found.cases[i] = self.cases_at(setting, sample, self.surveys)
        self.settle(requests, found, self.surveys)
        return found

    def bounds(self, requests: Sequence[Request], sample: Sample) -> Array:
        return self.means(requests, sample, DRAWS_PER_RESAMPLE).bounds

    def _diagnostics(self, data: Data, settings: Sequence[Setting]) -> Diagnostics:
        continuous = not self.levels.keys() >= set(self.estimand.dom)
        search = overlap_search(self, data, settings)
        return Diagnostics(data.usage(True), searches=(search,), continuous=continuous)

    def analyse(self, requests: Sequence[Request], data: Data, interval: bool) -> Analysis:
        diagnostics = self._diagnostics(data, [request.setting for request in requests])
        return replace(self.means(requests, self._cases(data)), diagnostics=diagnostics)

    def estimate(self, data: Data, method: Method, interval: bool) -> LearnedKernel:
        typical, refusals = [], []
        for setting in self.ports.typical(data):
            try:
                self.require_variation(setting)
                typical.append(setting)
            except PositivityError as error:
                refusals.append(error)
        if not typical:
            raise refusals[0]
        diagnostics = self._diagnostics(data, typical)
        return LearnedKernel(self, self._cases(data), typical, diagnostics, interval)


class LearnedKernel(FittedKernel):
    """An estimated effect that is known by drawing from it. Its means are doubly robust."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    _family: Learned

    def __init__(
        self,
        family: Learned,
        rows: Sample,
        typical: Sequence[Setting],
        diagnostics: Diagnostics,
        shows_intervals: bool,
    ) -> None:
        self._family, self._rows, self._typical = family, rows, typical
        self._simulation, self._shows_intervals = family.simulation(rows, DRAWS)[0], shows_intervals
        self.inputs, self.outputs = family.estimand.input_labels, family.estimand.output_labels
        self.diagnostics = diagnostics

    def sample(self, n: int, *inputs: Any, seed: Any = None) -> Samples:
        """An array of `n` draws for each outcome, at values given in order or as a mapping."""
        named = len(inputs) == 1 and isinstance(inputs[0], Mapping)
        if not named and len(inputs) != len(self.inputs):
            raise MarkovError(f"Give one value for each input: {listing(self.inputs)}.")
        setting = self._family.ports.setting(inputs[0] if named else dict(zip(self.inputs, inputs)))
        self._family.require_variation(setting)
        draws = self._simulation.sample(n, *setting, seed=seed)
        variables = [self._family.variables[name] for name in self._family.estimand.cod]
        return Samples([v.decode_all(column) for v, column in zip(variables, draws)], self.outputs)

    def _means(self, requests: Sequence[Request], interval: bool) -> Means:
        family, rows = self._family, self._rows
        found, statistic = family.means(requests, rows), partial(family.bounds, requests)
        if not interval:
            return Means(found.bounds, found.cases, family.method.level)
        return Means.of(found, statistic, family.surveys, family.method, family.resamples)

    def plot(self, path: PathLike | None = None) -> Figure:
        """The means at typical values of the inputs, with their intervals, under the question."""
        return self._plot_means(interval=True).saved_to(path)

    def _numbers(self) -> dict[str, Any]:
        return {"means": self._summary(self._shows_intervals)}

    def __str__(self) -> str:
        lines = [
            f"{MeanLabel.at(row['of'], row['values']).text}: {row['mean']:.4g}"
            + (
                f", {interval_text(row['interval'], self._family.method.level)}"
                if "interval" in row
                else ""
            )
            for row in self._summary(self._shows_intervals)
        ]
        return "\n".join([*self._headline(), *lines, str(self.diagnostics)])

    def __repr__(self) -> str:
        return f"<LearnedKernel of {listing(self.outputs)} given {listing(self.inputs)}>"
