from itertools import combinations
from random import Random

import numpy as np
import pytest

import markovcat as mc
from markovcat.drawing import graph_figure
from markovcat.drawing.scene import Disc, Outline, Text
from markovcat.graphs.mixed_graph import MixedGraph
from tests.corpus import CORPUS, needs_corpus
from tests.drawing.pictures import inside, marks, trace

NODES = ("node", "latent", "marked-node", "marked-latent")


def read_edges(scene, *styles):
    """The nodes at the two ends of each line, having checked that it passes through no other."""
    outlines = [mark.bounds for mark in scene.marks if mark.style in NODES]
    assert not any(a.meets(b) for a, b in combinations(outlines, 2))
    nodes = {text.label.text: outline for text, outline in zip(marks(scene, Text), outlines)}

    def nearest(point):
        def distance(box):
            return np.hypot(*(np.clip(point, box[:2], box[2:]) - point))

        return min(nodes, key=lambda name: distance(nodes[name]))

    edges = []
    for line in marks(scene, Outline, *styles):
        points = trace(line)
        edges.append((nearest(points[0]), nearest(points[-1])))
        for name in nodes.keys() - edges[-1]:
            assert not inside(points, nodes[name].grown(-3.5)).any()
    return sorted(edges)


def assert_drawn(graph, **options):
    scene = graph_figure(graph, **options).scene
    assert read_edges(scene, "edge") == sorted(graph.directed)
    assert read_edges(scene, "bidirected") == sorted(graph.bidirected)
    assert len(marks(scene, Outline, "arrowhead")) == len(graph.directed) + 2 * len(
        graph.bidirected
    )


@pytest.mark.parametrize("seed", range(16))
def test_a_random_graph_shows_exactly_its_edges(seed):
    random = Random(seed)
    names = [f"{'node ' * (seed % 3)}{i}" for i in range(3 + seed)]
    pairs = list(combinations(names, 2))
    directed, bidirected = (tuple(random.sample(pairs, k)) for k in (len(names), 1 + seed // 3))
    direction = ["up", "down", "right", "left"][seed % 4]
    assert_drawn(MixedGraph(tuple(names), directed, bidirected), direction=direction)


@needs_corpus
@pytest.mark.parametrize("file", ["graphs/shrier2008.dagitty", "networks/alarm.bif"])
def test_published_graphs(file):
    assert_drawn(mc.read(CORPUS / file).graph)


def test_positions_are_used_when_every_node_has_its_own():
    def centres(at, **options):
        graph = MixedGraph(("A", "B", "C"), (("A", "B"), ("B", "C")), positions=at)
        return [text.centre for text in marks(graph_figure(graph, **options).scene, Text)]

    given = {"A": (1, 0), "B": (0, 0), "C": (0, 1)}
    a, b, c = centres(given)
    assert a[0] > b[0] == c[0]
    assert a[1] == b[1] > c[1]
    assert centres(given, positions=False) == centres({})
    assert centres({"A": (1, 0)}) == centres({})
    assert centres(dict.fromkeys("ABC", (0, 0))) == centres({})


def test_inputs_are_square_and_latents_dashed():
    scene = mc.CausalModel("I -> X; U -> X", latent="U", inputs="I").draw(graph=True).scene
    assert [len(marks(scene, Outline, "node")), len(marks(scene, Disc, "latent"))] == [1, 1]


def test_highlights():
    graph = mc.CausalModel("X -> M -> Y; X <-> Y").graph
    scene = graph_figure(graph, ["X", "Y"], [("Y", "<->", "X"), ("X", "->", "M")]).scene
    assert read_edges(scene, "marked-edge") == [("X", "M")]
    assert read_edges(scene, "marked-bidirected") == [("X", "Y")]
    assert len(marks(scene, Disc, "marked-node")) == 2
    with pytest.raises(mc.MarkovError, match="M -> X"):
        graph_figure(graph, (), [("M", "->", "X")])
    with pytest.raises(mc.MarkovError, match="'Q'"):
        graph_figure(graph, "Q")


def test_an_open_path_shades_what_is_given():
    scene = mc.CausalModel("X -> C <- Y; C -> D").separated("X", "Y", "D").draw().scene
    (shaded,) = marks(scene, Disc, "observed")
    (label,) = (text for text in marks(scene, Text) if text.bounds.meets(shaded.bounds))
    assert label.label.text == "D" and len(marks(scene, Disc, "marked-node")) == 3


def test_a_huge_graph_is_refused():
    with pytest.raises(mc.TooLargeError, match="nodes"):
        graph_figure(MixedGraph(tuple(map(str, range(2000)))))
