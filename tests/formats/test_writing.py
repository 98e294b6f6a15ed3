import shutil
import subprocess
from itertools import product

import networkx as nx
import numpy as np
import pytest

import markovcat as mc

MIXED = 'U [latent] I [input] X [exposure, pos="1,2"] I -> X -> "a b" U -> {X "a b"} X <-> "a b"'


def network(names=("A", "B", "C"), labels=("low", "mid", "high", "top")):
    """Its parents are not in the order of their declaration, and no two axes are equally long."""
    a, b, c = names
    rng = np.random.default_rng(0)
    graph = mc.read(nx.DiGraph([(b, c), (a, b), (a, c)]))
    states = {a: labels[:2], b: labels[:3], c: labels}
    shapes = {name: [len(states[p]) for p in graph.parents(name)] for name in names}
    tables = {name: rng.dirichlet(np.ones(len(states[name])), shapes[name]) for name in names}
    return graph.with_mechanisms(tables, states)


def gaussian():
    normals = {
        "A": mc.Normal([[]], [1], [[4]]),
        "B": mc.Normal([[0.5]], [2], [[0.25]]),
        "C": mc.Normal([[3, -1]], [0], [[2]]),
    }
    return mc.CausalModel("A -> B -> C <- A").with_mechanisms(normals)


def assert_same_law(first, second):
    ours, theirs = first.query(first.observed), second.query(first.observed)
    if isinstance(ours, mc.Normal):
        assert np.allclose(ours.mean, theirs.mean) and np.allclose(ours.cov, theirs.cov)
    else:
        assert ours.states == theirs.states
        assert np.allclose(ours.array, theirs.array, rtol=0, atol=1e-15)


@pytest.mark.parametrize("name", ["a.bif", "a.bif.gz", "a.xmlbif"])
def test_any_names_and_states_read_back(tmp_path, name):
    model = network(("Won Items", "größe (cm)", "a|b//c"), (">=7.5", "(0, 5]", "{x};", "<&>"))
    mc.write(model, tmp_path / name)
    assert_same_law(model, mc.read(tmp_path / name))


def test_gaussian_json_reads_back(tmp_path):
    mc.write(gaussian(), tmp_path / "a.json")
    assert_same_law(gaussian(), mc.read(tmp_path / "a.json"))


@pytest.mark.parametrize("name", ["a.bif", "a.xmlbif"])
def test_peers_read_what_we_write(tmp_path, name):
    import pyagrum

    model, path = network(), tmp_path / name.replace("xmlbif", "bifxml")
    mc.write(model, path)
    theirs = pyagrum.loadBN(str(path))
    ours = model.query("C", do=["A", "B"])
    for states in product(*(ours.states[axis] for axis in "ABC")):
        cell = dict(zip("ABC", states))
        assert theirs.cpt("C")[cell] == pytest.approx(ours[cell], abs=1e-6)
    readers = pytest.importorskip("pgmpy.readwrite")
    reader = readers.BIFReader if name == "a.bif" else readers.XMLBIFReader
    assert_same_law(model, mc.read(reader(str(path)).get_model()))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_our_dot_survives_graphviz(tmp_path):
    model = mc.CausalModel(MIXED)
    mc.write(model, tmp_path / "a.dot")
    laid_out = subprocess.run(["dot", tmp_path / "a.dot"], capture_output=True, check=True)
    assert mc.read(laid_out.stdout.decode()) == model


@pytest.mark.parametrize(
    ("change", "name", "message"),
    [
        (lambda model: model, "a.dagitty", "would lose the model's tables"),
        (lambda model: model, "a.dot", "would lose the model's tables"),
        (lambda model: model, "a.json", "needs Gaussian mechanisms"),
        (lambda model: model, "a.gml", "End its name with"),
        (lambda model: model.hide("A"), "a.bif", "latent on 'A'"),
        (lambda model: model.do("A"), "a.bif", "input on 'A'"),
        (lambda model: mc.CausalModel(model.graph), "a.bif", "has none"),
        (lambda model: mc.CausalModel("A <-> B"), "a.bif", "A <-> B"),
        (lambda model: network(('"', "B", "C")), "a.bif", "cannot hold the name"),
    ],
)
def test_a_lossy_write_is_refused_and_leaves_the_old_file(tmp_path, change, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(mc.MarkovError, match=message):
        mc.write(change(network()), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_loss_can_be_accepted(tmp_path):
    hidden = network().hide("A")
    mc.write(hidden, tmp_path / "a.dot", drop="tables")
    mc.write(hidden, tmp_path / "a.bif", drop="latents")
    assert mc.read(tmp_path / "a.dot").graph == hidden.graph
    assert_same_law(network(), mc.read(tmp_path / "a.bif"))


def test_networkx_both_ways():
    model = mc.CausalModel(MIXED)
    again = mc.read(mc.to_networkx(model))
    assert again == model and again.graph.marks == model.graph.marks
    assert again.graph.positions == {"X": (1, 2)}
    assert mc.read(nx.path_graph(2, nx.DiGraph)).directed == (("0", "1"),)


@pytest.mark.parametrize(
    ("source", "message"),
    [(nx.path_graph(2), "undirected"), (nx.DiGraph([(1, "1")]), "twice"), (3, "Cannot read")],
)
def test_objects_that_are_refused(source, message):
    with pytest.raises(mc.MarkovError, match=message):
        mc.read(source)


def test_pyagrum_both_ways():
    import pyagrum

    model = network()
    theirs = mc.to_pyagrum(model)
    assert np.allclose(pyagrum.getPosterior(theirs, target="C").toarray(), model.query("C").array)
    assert_same_law(model, mc.read(theirs))
    confounded = mc.read(pyagrum.CausalModel(theirs, [("U", ["A", "C"])], True))
    assert confounded == mc.CausalModel("A -> B -> C <- A <- U -> C", latent="U")


def test_pgmpy_both_ways():
    pytest.importorskip("pgmpy")
    model = network().hide("A")
    theirs = mc.to_pgmpy(model)
    cell = {"A": "mid", "B": "high", "C": "low"}
    ours = network().query("C", do=["A", "B"])[cell]
    assert theirs.get_cpds("C").get_value(**cell) == pytest.approx(ours)
    assert theirs.check_model() and theirs.latents == {"A"}
    assert mc.read(theirs).latent == ("A",)
    assert_same_law(model, mc.read(theirs))
    assert_same_law(gaussian(), mc.read(mc.to_pgmpy(gaussian())))
    for text in ("U [latent] U -> X -> Y", "X -> Y X <-> Y Z"):
        assert mc.read(mc.to_pgmpy(mc.CausalModel(text))) == mc.CausalModel(text)


def test_pgmpy_rows_go_by_their_labels():
    tabular = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    theirs = pytest.importorskip("pgmpy.models").DiscreteBayesianNetwork([("A", "B")])
    theirs.add_cpds(
        tabular("A", 2, [[0.3], [0.7]], state_names={"A": ["t", "f"]}),
        tabular("B", 2, [[0.2, 0.9], [0.8, 0.1]], ["A"], [2], {"A": ["f", "t"], "B": ["t", "f"]}),
    )
    assert mc.read(theirs).query("B")[{"B": "t"}] == pytest.approx(0.41)
