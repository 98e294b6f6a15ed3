"""A conditional as its defining diagram in a frame, where given outputs bend round to inputs."""

from markovcat.drawing.layout.coordinates import PITCH
from markovcat.drawing.layout.layers import Inset
from markovcat.drawing.layout.panel import Panel, bands, length
from markovcat.drawing.scene import Outline, Scene

_MARGIN, _BEND = 7.0, 9.0


def inset(panel: Panel, given: int) -> Inset:
    """What goes inside the frame, for a panel whose last `given` outputs are conditioned on."""
    axes, bounds = panel.axes, panel.scene.bounds
    low, high = (bounds.left, bounds.right) if axes.upright else (-bounds.top, -bounds.bottom)
    top = length(bands([panel.rows], axes))
    starts, ends = ([p.x for p in side] for side in (panel.rows[0][0].outs, panel.rows[-1][0].ins))
    marks, made = list(panel.scene.marks), ends[: len(ends) - given]
    depth = top + _BEND * given + 4
    for lane, x in enumerate(ends[::-1][:given]):
        starts.append(high + _MARGIN + PITCH * lane)
        peak, side = top + 4 / 3 * _BEND * (lane + 1), starts[-1]
        course = [(x, peak), (side, peak), (side, top)], [(side, 0.0)]
        segments = tuple(tuple(axes.point(*at) for at in segment) for segment in course)
        marks.append(Outline("wire", axes.point(x, top), segments))
    marks += [Outline("wire", axes.point(x, top), ((axes.point(x, depth),),)) for x in made]
    left = low - _MARGIN
    ins, outs = ([x - left for x in side] for side in (starts, made))
    width = max([high, *starts]) + _MARGIN - left
    return Inset(Scene(Scene(marks).shifted(*axes.point(-left, 0))), width, depth, ins, outs)
