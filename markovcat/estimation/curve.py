"""The mean of an outcome along the values of one input: a dose-response curve."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from markovcat.errors import PositivityError
from markovcat.estimation.difference import Findings, finite
from markovcat.files import PathLike

if TYPE_CHECKING:
    from markovcat.drawing import Figure

DRAWS = 4000


def _shown(dose: object) -> str:
    return f"{dose:g}" if isinstance(dose, float) else str(dose)


class Curve:
    """`values` has the mean at each of the `doses` of the input `along`.

    Each row of `intervals` covers its own mean at `level`. The wider `band` covers all at once.
    """

    def __init__(self, found: Findings, along: str, question: str) -> None:
        means, places = found.means, range(len(found.labels))
        if (means.bounds[0] != means.bounds[1]).any():
            strata = "; ".join(found.diagnostics.empty_strata[:3])
            raise PositivityError(f"The curve has gaps, as no row has {strata}. Merge states.")
        self.along, self.question, self.level = along, question, means.level
        self.of, self.family, self.diagnostics = found.labels[0].of, found.family, found.diagnostics
        self.doses = [label.values[along] for label in found.labels]
        self.values = means.bounds[0]
        self.intervals = np.array([means.interval(place) for place in places])
        # The band stretches the intervals by as much as the largest of the errors exceeds one.
        errors = np.abs(means.errors.draws(DRAWS))
        scores = errors / np.maximum(np.quantile(errors, self.level, axis=0), 1e-300)
        stretch = max(np.quantile(scores.max(axis=1), self.level), 1)
        self.band = self.values[:, None] + stretch * (self.intervals - self.values[:, None])
        if np.isfinite(means.cases).all():
            self.band = self.band.clip(0, 1)

    def to_dict(self) -> dict[str, Any]:
        """The curve as plain data, ready for JSON."""
        points = zip(self.doses, self.values.tolist(), self.intervals, self.band)
        return {
            "question": self.question,
            "of": self.of,
            "along": self.along,
            "family": self.family,
            "level": self.level,
            "points": [
                {"dose": dose, "value": value, "interval": finite(ends), "band": finite(band)}
                for dose, value, ends, band in points
            ],
            "diagnostics": self.diagnostics.to_dict(),
        }

    def plot(self, path: PathLike | None = None) -> Figure:
        """The curve in its intervals and its band. States that are no numbers get error bars."""
        from markovcat import drawing

        title, percent = f"{self.of} for {self.question}", f"{100 * self.level:g}%"
        if len(self.doses) < 3 or any(isinstance(dose, str | bool) for dose in self.doses):
            labels = [f"{self.along} = {_shown(dose)}" for dose in self.doses]
            series, ends = {"": self.values.tolist()}, {"": self.intervals.tolist()}
            return drawing.dot_figure(title, labels, series, ends).saved_to(path)
        bands = {f"{percent} band": self.band, f"{percent} at each {self.along}": self.intervals}
        figure = drawing.band_figure(title, self.along, self.doses, self.values.tolist(), bands)
        return figure.saved_to(path)

    def __repr__(self) -> str:
        left = max(10, len(self.along), *(len(_shown(dose)) for dose in self.doses))
        right = max(10, len(self.of))
        lines = [f"{self.along:>{left}} {self.of:>{right}}  {100 * self.level:g}% interval"]
        for dose, value, (low, high) in zip(self.doses, self.values, self.intervals):
            lines.append(f"{_shown(dose):>{left}} {value:{right}.4g}  [{low:.4g}, {high:.4g}]")
        return "\n".join([*lines, str(self.diagnostics)])
