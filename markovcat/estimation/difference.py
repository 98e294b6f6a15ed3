"""One number from data, with its interval: a mean, or the difference or ratio of two."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, inf, isfinite, isnan, sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from markovcat.data.source import Array
from markovcat.errors import MarkovError, PositivityError
from markovcat.estimation.diagnostics import Diagnostics, setting_text
from markovcat.estimation.reports.sensitivity import EValue, Sensitivity
from markovcat.estimation.reports.weighting import Balance, Weighting
from markovcat.estimation.uncertainty.bootstrap import percentiles
from markovcat.estimation.uncertainty.influence import Limits, difference_limits, ratio_limits
from markovcat.estimation.uncertainty.means import Means
from markovcat.files import PathLike
from markovcat.keywords import advice, keyword

if TYPE_CHECKING:
    from markovcat.drawing import Figure

NORMAL_DRAWS = 1000


def finite(numbers: Iterable[float]) -> list[float | None]:
    """Numbers as JSON can hold them."""
    return [float(number) if isfinite(number) else None for number in numbers]


def interval_text(ends: Iterable[float | None], level: float) -> str:
    low, high = ("unbounded" if end is None else f"{end:.6g}" for end in ends)
    return f"{100 * level:g}% interval [{low}, {high}]"


class MeanLabel(NamedTuple):
    """What a mean is `of`, at which `values`, and the whole of that as `text`."""

    of: str
    values: Mapping[str, Any]
    text: str

    @staticmethod
    def at(of: str, values: Mapping[str, Any]) -> MeanLabel:
        return MeanLabel(of, values, f"{of} at {setting_text(values)}" if values else of)


@dataclass(frozen=True)
class Findings:
    """Estimated means, and all that a report on them needs. `spread` is a measurement's."""

    means: Means
    labels: Sequence[MeanLabel]
    family: str
    diagnostics: Diagnostics
    weightings: Sequence[Weighting | None]
    spread: float
    same: bool  # whether all of them are one mean, asked for twice

    def multiplied(self, products: Sequence[tuple[str, Sequence[int], float]]) -> Findings:
        """A mean for each text, powers and scale. The products take their factors in turn."""
        texts, own, scales = zip(*products)
        owners = np.repeat(range(len(own)), [*map(len, own)])
        powers = (owners == np.arange(len(own))[:, None]) * np.concatenate(own).astype(float)
        for text, row in zip(texts, powers):
            if (self.means.bounds[1][row < 0] <= 0).any():
                raise PositivityError(f"The data give the conditions of {text} no probability.")
        means = self.means.multiplied(powers, np.array(scales))
        labels = [MeanLabel.at(text, {}) for text in texts]
        return replace(self, means=means, labels=labels, weightings=[None] * len(own), same=False)


class EstimatedNumber(ABC):
    """`bounds` coincide unless a stratum is empty. `interval` then covers all between them."""

    def __init__(self, found: Findings) -> None:
        self._found, self._means = found, found.means
        self.of, self.family, self.level = found.labels[0].of, found.family, found.means.level
        self.diagnostics = found.diagnostics
        low, high = self._combined(self._means.bounds)
        self.bounds = float(low), float(high)

    @property
    @abstractmethod
    def question(self) -> str:
        """What the number is, in words."""

    @abstractmethod
    def _combined(self, bounds: Array) -> Array:
        """Bounds on the number, from those on the means. The last two axes are theirs."""

    @abstractmethod
    def _gradient(self) -> Array:
        """The derivative of the number in each mean."""

    @cached_property
    @abstractmethod
    def interval(self) -> tuple[float, float]:
        """The confidence interval at `level`."""

    @property
    def determined(self) -> bool:
        """Whether the bounds meet, so that there is a `value`."""
        return self.bounds[0] == self.bounds[1]

    @property
    def value(self) -> float:
        """The estimate, or a `PositivityError` if the data only bound it."""
        if not self.determined:
            strata = "; ".join(self.diagnostics.empty_strata[:3])
            cause = f"no row has {strata}" if strata else "both means are zero"
            raise PositivityError(
                f"The {type(self).__name__.lower()} is only known to lie in [{self.bounds[0]:.6g}, "
                f"{self.bounds[1]:.6g}], as {cause}. {advice('Use .bounds, or merge', 'Merge')} "
                f"states."
            )
        return self.bounds[0]

    @property
    def any_interval(self) -> tuple[float, float] | None:
        """The `interval`, or `None` if it was made with `interval=False`."""
        return self.interval if self._means.influence else None

    def narrow(self, bounds: tuple[float, float], remark: str) -> None:
        """Take on bounds that another method found within these."""
        self.bounds = bounds
        self.diagnostics += Diagnostics(remarks=(remark,))

    @property
    def standard_error(self) -> float | None:
        """From the influence function, or over the resamples if each of them has a value."""
        influence = self._means.influence
        if self._means.replicates is not None:
            low, high = self.replicates.T
            return float(low.std(ddof=1)) if ((low == high) & np.isfinite(low)).all() else None
        if influence is None or not np.isfinite(gradient := self._gradient()).all():
            return None
        return sqrt(max(gradient @ influence.covariance(range(len(gradient))) @ gradient, 0))

    @cached_property
    def replicates(self) -> Array:
        """The two bounds on each resample or, if none was needed, on draws from the normal law."""
        means = self._means
        if means.replicates is not None:
            return self._combined(means.replicates)
        if means.influence is None:
            return np.empty((0, 2))
        draws = means.bounds[0] + means.influence.draws(NORMAL_DRAWS)
        return self._combined(np.stack([draws, draws], axis=1))

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The positivity conditions, and the independences that the gaps in the data need."""
        return self.diagnostics.all_assumptions

    def __float__(self) -> float:
        return self.value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EstimatedNumber) and self.to_dict() == other.to_dict()

    def _settings(self) -> dict[str, Any]:
        return {"values": dict(self._found.labels[0].values)}

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        resampled = self._means.replicates
        return {
            "question": self.question,
            "of": self.of,
            **self._settings(),
            "family": self.family,
            "value": finite(self.bounds)[0] if self.determined else None,
            "bounds": finite(self.bounds),
            "interval": self.any_interval and finite(self.interval),
            "level": self.level,
            "standard_error": self.standard_error,
            "resamples": 0 if resampled is None else len(resampled),
            "diagnostics": self.diagnostics.to_dict(),
        }

    def _figures(self) -> str:
        low, high = self.bounds
        value = f"{low:.6g}" if self.determined else f"between {low:.6g} and {high:.6g}"
        if self.any_interval:
            value += f", {interval_text(finite(self.interval), self.level)}"
        return value

    def plot(self, path: PathLike | None = None) -> Figure:
        """Each mean with its interval, under the question and its answer."""
        from markovcat import drawing

        means, labels = self._means, [label.text for label in self._found.labels]
        values = np.where(means.bounds[0] == means.bounds[1], means.bounds[0], np.nan)
        ends: Any = means.bounds.T
        if means.influence:
            ends = [means.interval(i) for i in range(len(labels))]
        key = f"{type(self).__name__}: {self._figures()}"
        figure = drawing.dot_figure(self.question, labels, {key: list(values)}, {key: ends})
        return figure.saved_to(path)

    def __str__(self) -> str:
        return f"{self.question}: {self._figures()}\n{self.diagnostics}"

    def __repr__(self) -> str:
        headline = f"<{type(self).__name__}: {self.question}: {self._figures()}>"
        return "\n".join([headline, *self.diagnostics.notes])


class Average(EstimatedNumber):
    """One mean or probability."""

    @property
    def question(self) -> str:
        return self._found.labels[0].text

    def _combined(self, bounds: Array) -> Array:
        return bounds[..., 0]

    def _gradient(self) -> Array:
        return np.ones(1)

    @cached_property
    def interval(self) -> tuple[float, float]:
        return self._means.interval(0)


class Comparison(EstimatedNumber):
    """The mean `of` at `first`, against that at `second`."""

    def __init__(self, found: Findings) -> None:
        super().__init__(found)
        self.first, self.second = (label.values for label in found.labels)

    @abstractmethod
    def _limits(self, first: Limits, second: Limits, correlation: float) -> tuple[float, float]:
        """The interval, from those of the two means."""

    @cached_property
    def interval(self) -> tuple[float, float]:
        means, influence, ends = self._means, self._means.errors, list[float]()
        if self._found.same:
            return self.bounds
        if means.replicates is not None:
            ends += map(float, percentiles(self.replicates, self.level))
        exact = (means.bounds[0] == means.bounds[1]).all()
        if means.replicates is None or (exact and (means.is_rare(0) or means.is_rare(1))):
            plain = np.isinf(means.cases).all() and np.isfinite(self._gradient()).all()
            errors = influence.values @ self._gradient() if plain else None
            quantile = influence.quantile(self.level, errors)
            (a, between), (_, b) = influence.covariance([0, 1])
            first, second = (means.limits(index, quantile) for index in (0, 1))
            ends += self._limits(first, second, between / sqrt(a * b) if a * b > 0 else 0.0)
        return float(min(ends)), float(max(ends))

    def _settings(self) -> dict[str, Any]:
        return {"first": dict(self.first), "second": dict(self.second)}

    @property
    def has_weights(self) -> bool:
        """Whether both means are weighted sums of the same outcomes, as `balance` needs."""
        return self._on_shared_rows is not None

    @cached_property
    def _on_shared_rows(self) -> tuple[Weighting, Weighting] | None:
        first, second = self._found.weightings
        if first is None or second is None:
            return None
        if not np.array_equal(first.x, second.x):
            first, second = first.beside(second), second.beside(first)
        return (first, second) if np.array_equal(first.x, second.x) else None

    def _weightings(self) -> tuple[Weighting, Weighting]:
        if self._on_shared_rows is None:
            raise MarkovError(
                f"Balance and sensitivity need an estimate that weights the outcomes, and this one "
                f"does not. Use {keyword('family', 'learned')}, or discrete data with an interval "
                f"and no empty stratum. Both means must read the outcome in the same term."
            )
        return self._on_shared_rows

    def balance(self) -> Balance:
        """The weights on the two arms, and each covariate's difference before and after them."""
        return Balance.of(self.question, *self._weightings())

    def e_value(self) -> EValue:
        """How strong a confounder must be to explain the effect away.

        It is exact for probabilities. A difference of d standard deviations of a measurement is
        taken for a risk ratio of exp(0.91 d).
        """
        if np.isfinite(self._means.cases).all():
            ratio = Ratio(self._found)
            return EValue.of(ratio.value, ratio.any_interval)
        gap, spread = Difference(self._found), self._found.spread or inf
        ends = gap.any_interval and [exp(min(0.91 * end / spread, 700)) for end in gap.interval]
        return EValue.of(exp(0.91 * gap.value / spread), (ends[0], ends[1]) if ends else None)


class Difference(Comparison):
    """`of` at `first` less `of` at `second`."""

    @property
    def question(self) -> str:
        return " minus ".join(label.text for label in self._found.labels)

    def _combined(self, bounds: Array) -> Array:
        gaps = bounds[..., 0] - bounds[..., ::-1, 1]
        return np.zeros_like(gaps) if self._found.same else gaps

    def _gradient(self) -> Array:
        return np.array([1.0, -1.0])

    def _limits(self, first: Limits, second: Limits, correlation: float) -> tuple[float, float]:
        return difference_limits(first, second, correlation)

    def sensitivity(
        self, outcome_share: float = 0.03, treatment_share: float = 0.03
    ) -> Sensitivity:
        """Bounds on the effect if a confounder that explains these shares was left out."""
        weightings = self._weightings()
        return Sensitivity.of(
            self.value, self.any_interval, weightings, outcome_share, treatment_share
        )


class Ratio(Comparison):
    """`of` at `first` over `of` at `second`. With `odds`, it is the ratio of their odds."""

    def __init__(self, found: Findings, odds: bool = False) -> None:
        if odds and np.isinf(found.means.cases).any():
            raise MarkovError(
                f"{found.labels[0].of} is no probability between 0 and 1, so it has no odds. Name "
                f"an event with {keyword('outcome')}, or take the ratio of the means."
            )
        self.odds = odds
        super().__init__(found)

    @property
    def question(self) -> str:
        first, second = (label.text for label in self._found.labels)
        return f"The odds ratio of {first} to {second}" if self.odds else f"{first} over {second}"

    def _scaled(self, means: Array) -> Array:
        with np.errstate(divide="ignore"):
            return means.clip(0, 1) / (1 - means.clip(0, 1)) if self.odds else means

    def _combined(self, bounds: Array) -> Array:
        top, bottom = np.moveaxis(self._scaled(bounds), -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            corners = (top[..., :, None] / bottom[..., None, :]).reshape(*top.shape[:-1], 4)
        ends = np.stack([corners.min(axis=-1), corners.max(axis=-1)], axis=-1)
        unknown = np.isnan(ends[..., 0]) | ((bottom[..., 0] < 0) & (bottom[..., 1] >= 0))
        least = 0.0 if np.isfinite(self._means.cases).all() else -inf
        return np.where(unknown[..., None], [least, inf], 1.0 if self._found.same else ends)

    def _gradient(self) -> Array:
        means = self._means.bounds[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.array([1, -1]) / (means * (1 - means) if self.odds else means)
            return np.asarray(self.bounds[0] * logs)

    def _limits(self, first: Limits, second: Limits, correlation: float) -> tuple[float, float]:
        first, second = (Limits(*self._scaled(np.array(side)).tolist()) for side in (first, second))
        low, high = ratio_limits(first, second, correlation)
        return 0.0 if isnan(low) else low, high
