"""`family="gaussian"`: linear Gaussian kernels in closed form, with states as indicators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from markovcat.backends.gaussian import affine
from markovcat.backends.gaussian.affine_support import linear_text
from markovcat.backends.gaussian.normal import Normal, spans
from markovcat.data.datasets import Data
from markovcat.data.source import Array
from markovcat.data.streamed import Streamed
from markovcat.errors import MarkovError, PositivityError
from markovcat.estimation.diagnostics import Diagnostics
from markovcat.estimation.difference import finite, interval_text
from markovcat.estimation.family import MOST_SLOPES, Family, FittedKernel
from markovcat.estimation.gaussian.composite import Evaluation, Fits, LinearEstimand
from markovcat.estimation.gaussian.design import MOST_FOR_TRIPLES, Input, interacting, with_levels
from markovcat.estimation.gaussian.least_squares import blocks
from markovcat.estimation.method import Method
from markovcat.estimation.nuisances import Nuisance
from markovcat.estimation.overlap import overlap_search
from markovcat.estimation.ports import Request, Setting, Target
from markovcat.estimation.uncertainty.bootstrap import Sample
from markovcat.estimation.uncertainty.means import Analysis, Means
from markovcat.files import PathLike
from markovcat.names import listing
from markovcat.notation.formulas import box_name
from markovcat.questions.laws import Law
from markovcat.wiring.core import Wiring, definitions

if TYPE_CHECKING:
    from markovcat.drawing import Figure

ROWS_FOR_BLOCKS = 20_000
WIDEST_BLOCKS = 100


class Linear(Family):
    name = "gaussian"

    def __init__(
        self, estimand: Wiring, nuisances: Sequence[Nuisance], data: Data, method: Method
    ) -> None:
        super().__init__(estimand, nuisances, data, method)
        # Outputs, and what a policy touches, keep the dimensions that the user knows them by.
        policies = (box for box in definitions(estimand) if box.kind == "kernel")
        plain = {*estimand.cod, *(name for box in policies for name in box.dom + box.cod)}
        self.inputs = {}
        for name in estimand.dom:
            found = Input.of(self.variables[name], data, method.curved)
            self.inputs[name] = replace(found, bends=()) if name in plain else found
        others = (v for n, v in self.variables.items() if n not in plain and n not in self.inputs)
        variables = {**self.variables, **self.inputs} | {
            v.name: with_levels(v, data) for v in others
        }
        self.composite = LinearEstimand(estimand, nuisances, variables, data, method.kernels)
        # One treatment in one population gets the textbook regressions, unless the data reject
        # them. Any other question may be about the very terms that those leave out.
        if len(estimand.dom) == len(data.sets) == 1 and not (method.kernels or method.curved):
            for design in self.composite.designs:
                design.put_extras_on_trial()

    def _summaries(self, data: Data) -> Sample:
        """The rows of each table or, if they are too many to hold or resample, sums of blocks."""
        sample = data.units
        for law, table in data.sets.items():
            narrow = sum(self.variables[name].width for name in table.names) <= WIDEST_BLOCKS
            alike = table.clusters is None and (not table.weights or table.evident_kind == "survey")
            slow = self.method.resamples and table.size >= ROWS_FOR_BLOCKS
            if isinstance(table, Streamed) or (slow and narrow and alike):
                designs = [each for each in self.composite.designs if each.nuisance.law == law]
                sample[law] = blocks(designs, table.batches() if designs else ())
        return sample

    def scoring(self, target: Target) -> tuple[Array, float]:
        """The slopes and the intercept of the target, as a function of the output features."""
        ports = spans([self.variables[name].width for name in self.estimand.cod])
        scores = np.array([0.0, 1.0]) if target.scores is None else target.scores
        slopes = np.zeros(ports[-1].stop)
        slopes[ports[target.position][: len(scores) - 1]] = scores[1:] - scores[0]
        return slopes, scores[0]

    def _runs(self, requests: Sequence[Request], fits: Fits) -> tuple[list[Evaluation], Array]:
        """The estimand at each request, and the means as their lower and upper bounds."""
        settings = dict.fromkeys(request.setting for request in requests)
        found = {setting: self.composite.at(fits, setting) for setting in settings}
        runs = [found[request.setting] for request in requests]
        scorings = (self.scoring(request.target) for request in requests)
        means = [slopes @ run.kernel.mean + base for run, (slopes, base) in zip(runs, scorings)]
        return runs, np.array([means, means])

    def bounds(self, requests: Sequence[Request], sample: Sample) -> Array:
        try:
            return self._runs(requests, self.composite.fit(sample))[1]
        except PositivityError:
            return np.outer([-np.inf, np.inf], np.ones(len(requests)))

    def _slopes(
        self,
        requests: Sequence[Request],
        runs: Sequence[Evaluation],
        fits: Fits,
        sample: Sample,
        surveys: frozenset[Law],
    ) -> dict[Law, Array] | None:
        """As for `Analysis`: the gradient of the composite, and then that of each fit."""
        totals = {
            design: (
                np.zeros((len(requests), *fit.coefficients.shape)),
                np.zeros((len(requests), len(fit.factor), len(fit.factor))),
            )
            for design, fit in fits.items()
        }
        for i, ((setting, target), run) in enumerate(zip(requests, runs)):
            for design, *parts in self.composite.gradients(run, setting, self.scoring(target)[0]):
                for total, part in zip(totals[design], parts):
                    total[i] += part
        slopes = {law: np.zeros((len(rows), len(requests))) for law, rows in sample.items()}
        for design, fit in fits.items():
            law = design.nuisance.law
            if (own := fit.slopes(sample[law], *totals[design], law in surveys)) is None:
                return None
            slopes[law] += own
        return slopes

    def cases(
        self, requests: Sequence[Request], bounds: Array, rows: Sample, surveys: frozenset[Law]
    ) -> Array:
        """The cases behind each mean that is a probability. Rounding past 0 or 1 is undone."""
        cases = np.full(len(requests), np.inf)
        for i, (setting, target) in enumerate(requests):
            if -1e-9 <= bounds[0, i] <= 1 + 1e-9 and self.is_probability(target, rows):
                bounds[:, i] = bounds[:, i].clip(0, 1)
                cases[i] = self.cases_at(setting, rows, surveys)
        return cases

    def _analysed(
        self, requests: Sequence[Request], data: Data, interval: bool
    ) -> tuple[Analysis, list[Evaluation]]:
        sample = self._summaries(data)
        fits, slopes = self.composite.fit(sample), None
        runs, bounds = self._runs(requests, fits)
        if interval and len(requests) * sum(map(len, sample.values())) <= MOST_SLOPES:
            slopes = self._slopes(requests, runs, fits, sample, data.surveys)
        found = Analysis(bounds, np.full(len(requests), np.inf), sample, slopes)
        self.settle(requests, found, data.surveys if interval else frozenset())
        return found, runs

    def analyse(self, requests: Sequence[Request], data: Data, interval: bool) -> Analysis:
        found, _ = self._analysed(requests, data, interval)
        surveys = data.surveys if interval else frozenset()
        cases = self.cases(requests, found.bounds, data.units, surveys)
        diagnostics = self._diagnostics(data, [request.setting for request in requests], interval)
        return replace(found, cases=np.minimum(cases, found.cases), diagnostics=diagnostics)

    def _diagnostics(self, data: Data, settings: Sequence[Setting], resampled: bool) -> Diagnostics:
        remarks = [
            f"{box_name(design.nuisance.box)} has too many terms, or too few rows, for a slope at "
            f"each value of {listing(design.held)}, so some values share their slopes."
            for design in self.composite.designs
            if design.thin
        ]
        search = overlap_search(self, data, settings)
        return Diagnostics(data.usage(resampled), searches=(search,), remarks=tuple(remarks))

    def groups(self) -> list[tuple[int, ...]]:
        """The position of each input, and then those of the inputs whose products matter."""
        dom, designs = self.estimand.dom, self.composite.designs
        together = {frozenset(group) for design in designs for group in design.groups}
        every = len(dom) <= MOST_FOR_TRIPLES and any(design.modifiers for design in designs)
        products = interacting([i for i in range(len(dom)) if i in self.estimand.read])
        return [(i,) for i in range(len(dom))] + [
            group
            for group in products
            if len(group) > 1 and (every or frozenset(dom[i] for i in group) in together)
        ]

    def estimate(self, data: Data, method: Method, interval: bool) -> EstimatedNormal:
        """The kernel through the means of all output features at just enough settings."""
        points, settings = [self.inputs[name].points for name in self.estimand.dom], list[Setting]()
        for group in [(), *self.groups()]:
            settings += product(*(p[1:] if i in group else p[:1] for i, p in enumerate(points)))
        targets = [
            Target(position, scores, "")
            for position, variable in enumerate(self.variables[name] for name in self.estimand.cod)
            for scores in (np.eye(variable.width + 1)[1:] if variable.cells else [None])
        ]
        requests = [Request(setting, target) for target in targets for setting in settings]
        found, runs = self._analysed(requests, data, interval)
        means = Means(found.bounds, found.cases, method.level)
        if interval:
            statistic = partial(self.bounds, requests)
            means = Means.of(found, statistic, data.surveys, method, self.resamples)
        cov = np.mean([run.kernel.cov for run in runs[: len(settings)]], axis=0)
        kernel = EstimatedNormal(self, settings, means, cov, data)
        kernel.diagnostics = self._diagnostics(data, self.ports.typical(data), interval)
        return kernel

    def feature_names(self, label: str, name: str) -> list[str]:
        """A name for each feature of a port."""
        bends = [f"{bend:g}" for bend in self.inputs[name].bends] if name in self.inputs else []
        states = self.variables[name].states[1:]
        return [label] * (not states) + [f"[{label} = {state}]" for state in states or bends]


class EstimatedNormal(FittedKernel, Normal):
    """An estimated effect that is linear. `features` names the columns of `matrix`.

    Where inputs interact, their products are further inputs, which `at` fills in.
    """

    _family: Linear

    def __init__(
        self, family: Linear, settings: Sequence[Setting], means: Means, cov: Array, data: Data
    ) -> None:
        estimand, self._groups = family.estimand, family.groups()
        self._family, self._on_grid, self._typical = family, means, family.ports.typical(data)
        self._rows, self._surveys = data.units, data.surveys if means.influence else frozenset()
        self._to_table = np.linalg.inv([self._terms(setting) for setting in settings])
        table = affine.product(means.bounds[0].reshape(len(cov), -1), self._to_table.T)
        labels = estimand.input_labels
        names = [*map(family.feature_names, labels, estimand.dom)]
        self.features = [
            " × ".join(factors) for g in self._groups for factors in product(*(names[i] for i in g))
        ]
        self.matrix, self.mean, self.cov = table[:, :-1], table[:, -1], cov
        self.inputs = tuple(" × ".join(labels[i] for i in group) for group in self._groups)
        self.input_dims = tuple(prod(len(names[i]) for i in group) for group in self._groups)
        self.outputs = estimand.output_labels
        self.output_dims = tuple(family.variables[name].width for name in estimand.cod)

    def _terms(self, setting: Setting) -> Array:
        """The `features` at a setting, and then 1."""
        each = self._family.composite.point(setting)
        groups = (reduce(np.kron, [each[i] for i in group]) for group in self._groups)
        return np.concatenate([*groups, [1.0]])

    def at(self, *inputs: Any) -> Normal:
        """The distribution at one value for each treatment and condition."""
        count = len(self._family.estimand.dom)
        if len(inputs) not in (count, len(self.inputs)):
            raise MarkovError(f"Give one value for each of {listing(self.inputs[:count])}.")
        return self.fixed(dict(enumerate(inputs[:count])))

    def fixed(self, values: Mapping[int, Any]) -> Normal:
        """As for any `Normal`, but an input that has states takes one of them."""
        variables = [self._family.inputs[name] for name in self._family.estimand.dom]
        factors = [
            v.features(np.array([v.encode(values[i])])).T if i in values else np.eye(v.width)
            for i, v in enumerate(variables)
        ]
        # A product becomes one of the inputs that are left, and joins the slope on those.
        slopes: dict[tuple[int, ...], Array] = {(): self.mean[:, None]}
        for group, span in zip(self._groups, spans(self.input_dims)):
            left = tuple(position for position in group if position not in values)
            slope = self.matrix[:, span] @ reduce(
                np.kron, [factors[position] for position in group]
            )
            slopes[left] = slopes.get(left, 0) + slope
        table = np.hstack(list(slopes.values()))
        dims = tuple(slope.shape[1] for slope in slopes.values())[1:], self.output_dims
        names = [" × ".join(self.inputs[i] for i in group) for group in slopes if group]
        return Normal.from_factor(table[:, 1:], table[:, 0], self.factor, dims).named(
            names, self.outputs
        )

    def _means(self, requests: Sequence[Request], interval: bool) -> Means:
        if interval and not self._on_grid.influence:
            raise MarkovError("This estimate has no intervals. Pass interval=True to estimate.")
        family = self._family
        slopes, bases = zip(*(family.scoring(request.target) for request in requests))
        shares = (self._terms(request.setting) @ self._to_table for request in requests)
        means = self._on_grid.mapped(np.array([*map(np.kron, slopes, shares)]), np.array(bases))
        if not interval:
            return means
        return replace(means, cases=family.cases(requests, means.bounds, self._rows, self._surveys))

    def plot(self, *inputs: Any, path: PathLike | None = None) -> Figure:
        """The density at some inputs or, without them, the means at typical ones."""
        from markovcat import drawing

        inputs, path = drawing.trailing_path(inputs, path)
        if inputs or not self.inputs:
            return Normal.plot(self, *inputs, path=path)
        return self._plot_means(bool(self._on_grid.influence)).saved_to(path)

    def _output_features(self) -> list[str]:
        each = map(self._family.feature_names, self.outputs, self._family.estimand.cod)
        return [name for names in each for name in names]

    def _coefficients(self) -> list[dict[str, Any]]:
        means = self._on_grid.mapped(np.kron(np.eye(len(self.mean)), self._to_table), 0)
        values = np.column_stack([self.matrix, self.mean]).ravel().tolist()
        return [
            {"of": output, "on": feature, "value": values[i]}
            | ({"interval": finite(means.interval(i))} if means.influence else {})
            for i, (output, feature) in enumerate(
                product(self._output_features(), [*self.features, "1"])
            )
        ]

    def _numbers(self) -> dict[str, Any]:
        """The intercept is the coefficient on "1"."""
        return {"coefficients": self._coefficients(), "cov": self.cov.tolist()}

    def __str__(self) -> str:
        outputs = self._output_features()
        lines = [
            f"{name}: mean {linear_text(row, self.features, mean)}, standard deviation {std:.6g}"
            for name, row, mean, std in zip(outputs, self.matrix, self.mean, self.std)
        ]
        if self._on_grid.influence:
            for row in self._coefficients():
                what = "intercept" if row["on"] == "1" else f"slope on {row['on']}"
                ends = interval_text(row["interval"], self._family.method.level)
                lines.append(f"{row['of']}, {what}: {row['value']:.6g}, {ends}")
        return "\n".join([*self._headline(), *lines, str(self.diagnostics)])

    __repr__ = __str__
