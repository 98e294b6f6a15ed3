from itertools import combinations
from math import nan

import numpy as np
import pytest

import markovcat as mc
from markovcat.drawing import bar_figure, density_figure
from markovcat.drawing.scene import Outline, Text
from tests.drawing.pictures import marks, texts


def value_at(scene, y):
    """Read a height off the axis."""
    labels = [mark for mark in marks(scene, Text) if mark.label.text.replace(".", "").isdigit()]
    left = min(line.start[0] for line in marks(scene, Outline, "grid"))
    ticks = [(t.centre[1], float(t.label.text)) for t in labels if t.bounds.right < left]
    return float(np.interp(y, *zip(*ticks)))


def test_bars_have_their_values():
    scene = bar_figure("P(Y)", ["no", "yes"], {"a": [0.3, 0.7], "b": [0.55, 0.45]}).scene
    bars = marks(scene, Outline, "bar-1")[:2] + marks(scene, Outline, "bar-2")[:2]
    assert [value_at(scene, bar.bounds.top) for bar in bars] == pytest.approx(
        [0.3, 0.7, 0.55, 0.45]
    )
    assert {"P(Y)", "no", "yes", "a", "b"} <= set(texts(scene))


def test_an_undetermined_entry_shows_its_bounds_and_no_value():
    scene = bar_figure("", ["y"], {"": [nan]}, {"": [0.5]}, {"": [1.0]}).scene
    (pale,) = marks(scene, Outline, "range-1")
    assert [value_at(scene, y) for y in pale.bounds[1::2]] == pytest.approx([0.5, 1.0])
    assert "not determined" in texts(scene)
    assert "?" in texts(bar_figure("", ["y"], {"": [nan]}).scene)


def test_whiskers_appear_where_bounds_differ():
    scene = bar_figure("", "ab", {"": [0.5, 0.2]}, {"": [0.4, 0.2]}, {"": [0.7, 0.2]}).scene
    stem, _, _ = marks(scene, Outline, "whisker")
    assert [value_at(scene, y) for y in stem.bounds[1::2]] == pytest.approx([0.4, 0.7])


@pytest.mark.parametrize(("groups", "count"), [(0, 0), (1, 1), (40, 1), (3, 8), (2, 20)])
def test_labels_never_overlap(groups, count):
    series = {f"the series {i}": [1 / (i + 1)] * groups for i in range(count)}
    scene = bar_figure("title", [f"a long category {i}" for i in range(groups)], series).scene
    assert not any(a.bounds.meets(b.bounds) for a, b in combinations(marks(scene, Text), 2))


@pytest.mark.parametrize("centre", [0, -3, 1e7])
def test_a_density_has_its_peak_and_distinct_ticks(centre):
    scores = np.linspace(-4, 4, 101)
    scene = density_figure("", {"Y": (centre + scores, 0.4 * np.exp(-(scores**2) / 2))}).scene
    (curve,) = marks(scene, Outline, "curve-1")
    assert value_at(scene, curve.bounds.top) == pytest.approx(0.4)
    under = [t.label.text for t in marks(scene, Text) if t.bounds.top < curve.bounds.bottom - 3]
    assert len(set(under)) == len(under) > 3


def test_bad_plots_are_refused():
    with pytest.raises(mc.MarkovError, match="'a' has 1 values"):
        bar_figure("", ["x", "y"], {"a": [1]})
    with pytest.raises(mc.TooLargeError, match="marginal"):
        bar_figure("", ["x"] * 2000, {"a": [1] * 2000})
