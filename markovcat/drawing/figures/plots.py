"""Plots, as scenes, so that they come in the same five formats."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, nan
from typing import Any, NamedTuple, TypeAlias

from markovcat.drawing.figure import Figure
from markovcat.drawing.options import DrawingOptions
from markovcat.drawing.scene import (
    SMALL,
    Disc,
    Extent,
    Mark,
    Scene,
    Text,
    polyline,
    rectangle,
    stacked,
)
from markovcat.drawing.styles import SERIES
from markovcat.drawing.text.typeset import prose
from markovcat.errors import MarkovError, TooLargeError

Series: TypeAlias = Mapping[str, Sequence[float]]

MAX_BARS = 1_000
_WIDTH, _HEIGHT = 240.0, 130.0


class _Axis(NamedTuple):
    ticks: list[float]
    length: float

    @staticmethod
    def over(values: Sequence[float], length: float) -> _Axis:
        from matplotlib.ticker import MaxNLocator

        low, high = min(values, default=0.0), max(values, default=1.0)
        locator = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
        return _Axis(
            list(map(float, locator.tick_values(low, high if high > low else low + 1))), length
        )

    def at(self, value: float) -> float:
        return self.length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def labels(self) -> list[str]:
        """The ticks with as few digits as tell them apart truly."""
        step = self.ticks[1] - self.ticks[0]
        ticks = [0.0 if abs(tick) < step / 1e6 else tick for tick in self.ticks]
        digits = next(
            count
            for count in range(6, 18)
            if all(abs(float(f"{tick:.{count}g}") - tick) < step / 100 for tick in ticks)
        )
        return [f"{tick:.{digits}g}".replace("-", "−") for tick in ticks]


def _grid(texts: Sequence[str], heights: Iterable[float], width: float = _WIDTH) -> list[Mark]:
    """A line across the plot at each height, with its label to the left."""
    marks: list[Mark] = []
    for label, y in zip(map(prose, texts), heights):
        marks.append(polyline("grid", [(0, y), (width, y)]))
        marks.append(Text("label", label, (-4 - SMALL * label.width / 2, y), SMALL))
    return marks


def _under(texts: Sequence[str], places: Sequence[float], room: float) -> list[Mark]:
    """Labels under the horizontal axis, turned if they would touch."""
    labels = [prose(text) for text in texts]
    turned = any(SMALL * label.width > room - 3 for label in labels)
    depths = [SMALL * (label.width if turned else label.height) for label in labels]
    return [
        Text("label", label, (x, -5 - depth / 2), SMALL, turned)
        for label, x, depth in zip(labels, places, depths)
    ]


def _base(across: _Axis) -> list[Mark]:
    """The horizontal axis, with its ticks."""
    places = list(map(across.at, across.ticks))
    marks: list[Mark] = [polyline("axis", [(0, 0), (across.length, 0)])]
    marks += [polyline("axis", [(x, 0), (x, -2.5)]) for x in places]
    return marks + _under(across.labels(), places, places[1])


def _style(kind: str, index: int) -> str:
    return f"{kind}-{index % len(SERIES) + 1}"


def _finish(
    marks: list[Mark], keys: Sequence[tuple[str, str]], title: str, options: dict[str, Any]
) -> Figure:
    """Add a legend, with a swatch of each style beside its text."""
    plot = Scene(marks)
    legend: list[Mark] = []
    x = y = 0.0
    for style, text in dict.fromkeys(keys):
        label = prose(text)
        width = 12 + SMALL * label.width
        if x and x + width > plot.bounds.width:
            x, y = 0.0, y - 12
        legend.append(rectangle(style, Extent.around((x + 4, y), 8, 8)))
        legend.append(Text("label", label, (x + 6 + width / 2, y), SMALL))
        x += width + 12
    return Figure(
        stacked([plot, Scene(legend)], 8), DrawingOptions.read({"title": title} | options)
    )


def _keys(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(_style("bar", index), name) for index, name in enumerate(names) if name]


def bar_figure(
    title: str,
    categories: Sequence[str],
    series: Series,
    lower: Series | None = None,
    upper: Series | None = None,
    **options: Any,
) -> Figure:
    """A group of bars for each category, with whiskers where the bounds differ.

    A NaN is not determined: its bar is solid up to its lower bound, and pale up to its upper one.
    """
    names, count = list(series), len(categories)
    if count * len(names) > MAX_BARS:
        raise TooLargeError(
            f"The plot has {count * len(names):,} bars, and the limit is {MAX_BARS:,}. "
            f"Plot a marginal, or give values for some of the inputs."
        )

    def column(source: Series | None, name: str) -> list[float]:
        values = list(map(float, source[name])) if source and name in source else [nan] * count
        if len(values) != count:
            raise MarkovError(f"{name!r} has {len(values)} values. Give one for each of {count}.")
        return values

    entries = [list(zip(*(column(part, n) for part in (series, lower, upper)))) for n in names]
    numbers = [x for entry in entries for triple in entry for x in triple if isfinite(x)]
    axis = _Axis.over([0.0, *numbers], _HEIGHT)
    groups = [(str(c) if not isinstance(c, str) else c) for c in categories]
    colours = names
    if len(names) > len(SERIES):  # colours would repeat, so each bar is named on the axis
        groups = [f"{name}: {group}" for name in names for group in groups]
        entries, colours = [[triple for entry in entries for triple in entry]], []
    slots = len(entries) + 0.8
    bar = min(26.0, max(7.0, _WIDTH / (slots * max(len(groups), 1))))
    longest = max((SMALL * prose(group).width + 8 for group in groups), default=0.0)
    room = max(slots * bar, longest if longest * len(groups) <= 1.6 * _WIDTH else 0.0)
    width, zero = room * max(len(groups), 1), axis.at(0)
    marks, keys = _grid(axis.labels(), map(axis.at, axis.ticks), width), _keys(colours)
    for index, entry in enumerate(entries):
        for group, (value, low, high) in enumerate(entry):
            x = room * (group + 0.5) + bar * (index - (len(entries) - 1) / 2)
            left, right = x - bar / 2 + 0.5, x + bar / 2 - 0.5
            bounded = isfinite(low) and isfinite(high)
            if isfinite(solid := value if isfinite(value) else low):
                shape = Extent.of([(left, zero), (right, axis.at(solid))])
                marks.append(rectangle(_style("bar", index), shape))
            if not isfinite(value):
                if bounded:
                    shape = Extent(left, axis.at(low), right, axis.at(high))
                    marks += [rectangle(_style("range", index), shape), rectangle("empty", shape)]
                    keys.append(("empty", "not determined"))
                else:
                    marks.append(Text("label", prose("?"), (x, zero + 7), SMALL))
            elif bounded and low < high:
                ends, cap = (axis.at(low), axis.at(high)), min(3.0, bar / 4)
                marks.append(polyline("whisker", [(x, y) for y in ends]))
                marks += [polyline("whisker", [(x - cap, y), (x + cap, y)]) for y in ends]
    marks.append(polyline("axis", [(0, zero), (width, zero)]))
    marks += _under(groups, [room * (group + 0.5) for group in range(len(groups))], room)
    return _finish(marks, keys, title, options)


def density_figure(
    title: str, curves: Mapping[str, tuple[Sequence[float], Sequence[float]]], **options: Any
) -> Figure:
    """Curves over one axis. Points that are not finite are left out."""
    traces = []
    for name, (xs, ys) in curves.items():
        if len(xs) != len(ys):
            raise MarkovError(f"{name!r} has {len(xs)} places but {len(ys)} values. Pair them up.")
        traces.append([(float(x), float(y)) for x, y in zip(xs, ys) if isfinite(x) and isfinite(y)])
    seen = {x for trace in traces for x, _ in trace}
    across = _Axis.over(
        [x + dx for x in seen for dx in ((-1, 1) if len(seen) == 1 else (0,))], _WIDTH
    )
    up = _Axis.over([0.0, *(y for trace in traces for _, y in trace)], _HEIGHT)
    marks, zero = _grid(up.labels(), map(up.at, up.ticks)), up.at(0)
    for index, trace in enumerate(traces):
        if points := [(across.at(x), up.at(y)) for x, y in trace]:
            area = [(points[0][0], zero), *points, (points[-1][0], zero)]
            marks.append(polyline(_style("range", index), area, closed=True))
            marks.append(polyline(_style("curve", index), points))
    marks += _base(across)
    return _finish(marks, _keys(list(curves)), title, options)


def band_figure(
    title: str,
    name: str,
    places: Sequence[float],
    values: Sequence[float],
    bands: Mapping[str, Sequence[Sequence[float]]],
) -> Figure:
    """A curve along the axis `name`, inside a wide and a narrow band, with ends at each place."""
    order = sorted(range(len(places)), key=places.__getitem__)
    ends = [end for band in bands.values() for pair in band for end in pair if isfinite(end)]
    across, up = _Axis.over(places, _WIDTH), _Axis.over([*values, *ends], _HEIGHT)
    marks = _grid(up.labels(), map(up.at, up.ticks))

    def trace(heights: Sequence[float]) -> list[tuple[float, float]]:
        return [(across.at(places[i]), min(max(up.at(heights[i]), 0), _HEIGHT)) for i in order]

    # Two blues, since the bands overlap and different hues would turn muddy.
    keys = list(zip((_style("range", SERIES.index(hue)) for hue in ("sky", "blue")), bands))
    for (style, _), band in zip(keys, bands.values()):
        low, high = zip(*band)
        marks.append(polyline(style, trace(low) + trace(high)[::-1], closed=True))
    marks += [polyline("curve-1", trace(values)), *_base(across)]
    marks.append(Text("label", prose(name), (_WIDTH / 2, Scene(marks).bounds.bottom - 8), SMALL))
    return _finish(marks, keys, title, {})


def _whisker(across: _Axis, ends: Sequence[float], y: float) -> list[Mark]:
    """A line between two values, with a cap at each that is finite."""
    places = [min(max(across.at(end), 0), _WIDTH) for end in ends]
    caps = [[(x, y - 3), (x, y + 3)] for x, end in zip(places, ends) if isfinite(end)]
    return [polyline("whisker", line) for line in ([(x, y) for x in places], *caps)]


def dot_figure(
    title: str,
    rows: Sequence[str],
    series: Series,
    intervals: Mapping[str, Sequence[Sequence[float]]] | None = None,
    reference: float | None = None,
) -> Figure:
    """A row for each label, with a dot for each series and a whisker for its interval."""
    whiskers = [(row, ends) for each in (intervals or {}).values() for row, ends in enumerate(each)]
    numbers = [*(x for xs in series.values() for x in xs), *(x for _, xs in whiskers for x in xs)]
    numbers += [] if reference is None else [reference]
    across = _Axis.over(list(filter(isfinite, numbers)), _WIDTH)
    heights, marks = [13.0 * (len(rows) - row) for row in range(len(rows))], _base(across)
    marks += _grid(rows, heights)
    if reference is not None:
        marks.append(
            polyline("empty", [(across.at(reference), y) for y in (0, 13.0 * len(rows) + 6)])
        )
    for row, ends in whiskers:
        marks += _whisker(across, ends, heights[row])
    for index, values in enumerate(series.values()):
        dots = [(across.at(x), y) for x, y in zip(values, heights) if isfinite(x)]
        marks += [Disc(_style("bar", index), dot, 2.4) for dot in dots]
    return _finish(marks, _keys(list(series)), title, {})


def range_figure(
    title: str, rows: Sequence[str], ranges: Mapping[str, Sequence[Sequence[float]]]
) -> Figure:
    """A row for each label. Its three `ranges` are a pale bar, a solid one and a whisker.

    A range may be empty, and one that is infinite runs to the edge.
    """
    numbers = [x for each in ranges.values() for ends in each for x in ends if isfinite(x)]
    across, keys = _Axis.over([0.0, *numbers], _WIDTH), {}
    heights, marks = [16.0 * (len(rows) - row) for row in range(len(rows))], _base(across)
    marks += _grid(rows, heights)
    pale, solid, whiskers = ranges.values()
    for style, name, each in zip(("range-1", "bar-1", "copy"), ranges, (pale, solid, whiskers)):
        for row, ends in enumerate(each):
            if ends and not (each is pale and ends == solid[row]):
                low, high = (min(max(across.at(end), 0), _WIDTH) for end in ends)
                keys[style], y = name, heights[row]
                if each is whiskers:
                    marks += _whisker(across, ends, y)
                else:
                    marks.append(rectangle(style, Extent(low - 0.4, y - 4.5, high + 0.4, y + 4.5)))
    marks.append(polyline("empty", [(across.at(0), y) for y in (0, 16.0 * len(rows) + 8)]))
    return _finish(marks, list(keys.items()), title, {})
