"""Queries and samples of causal models, against enumeration and against pyAgrum."""

import gzip
import pickle
import random
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import markovcat as mc
from markovcat.backends.finite.engine import contraction, elimination_order
from markovcat.backends.finite.inference import compiled_query
from markovcat.graphs.mixed_graph import MixedGraph
from tests.corpus import CORPUS, needs_corpus
from tests.oracle import random_row

TABLES = {
    "Z": [0.5, 0.5],
    "X": [[0.8, 0.2], [0.2, 0.8]],
    "Y": [[[0.9, 0.1], [0.6, 0.4]], [[0.5, 0.5], [0.1, 0.9]]],
    "D": [[0.9, 0.1], [0.2, 0.8]],
}
GRAPH = mc.CausalModel("Z -> X; X -> Y; Z -> Y; Y -> D")
MODEL = GRAPH.with_mechanisms(TABLES)
NETWORKS = sorted((CORPUS / "networks").glob("*.bif*"))


def random_model(rng, count=8, zeros=0.25):
    names = [f"v{i}" for i in range(count)]
    edges = [(a, b) for i, b in enumerate(names) for a in rng.sample(names[:i], min(i, i % 3))]
    graph = mc.CausalModel(MixedGraph(tuple(names), tuple(edges)))
    sizes, tables = {name: rng.choice([2, 2, 3]) for name in names}, {}
    if rng.random() < 0.1:
        sizes[rng.choice(names)] = 1
    for name in names:
        shape = [sizes[parent] for parent in graph.parents(name)]
        rows = [random_row(rng, sizes[name], zeros) for _ in np.ndindex(*shape)]
        tables[name] = np.array(rows, float).reshape(*shape, -1)
    return graph.with_mechanisms(tables), tables


def brute_force(model, tables, outcome, do, given):
    """The truncated factorisation, with an axis for each name of `do`, `given` and `outcome`."""
    axis, operands = model.observed.index, []
    for name, table in tables.items():
        if name in do:
            operands += [np.ones(table.shape[-1]), [axis(name)]]
        else:
            operands += [table, [*map(axis, model.parents(name)), axis(name)]]
    joint = np.einsum(*operands, [*map(axis, [*do, *given, *outcome])])
    total = joint.sum(axis=tuple(range(-len(outcome), 0)), keepdims=True)
    with np.errstate(invalid="ignore"):
        return joint / total if joint.size > total.size else np.ones(joint.shape)


def random_question(seed):
    rng = random.Random(seed)
    model, tables = random_model(rng)
    names = iter(rng.sample(model.observed, 8))
    counts = rng.randint(1, 2), rng.randint(0, 2), rng.randint(1, 4)
    return rng, model, tables, *([next(names) for _ in range(count)] for count in counts)


@pytest.fixture(params=["small", "large"])
def thresholds(request, monkeypatch):
    """Makes small models take the paths that large ones do."""
    if request.param == "large":
        monkeypatch.setattr(contraction, "MAX_SWEPT", 0)
        monkeypatch.setattr(contraction, "SMALL", 0)
        monkeypatch.setattr(elimination_order, "TINY", 4)
        monkeypatch.setattr(compiled_query, "FOLDED_TERMS", 16)
        monkeypatch.setattr(compiled_query, "DRAWING_TERMS", 4)
        monkeypatch.setattr(compiled_query, "BATCH_CELLS", 8 * compiled_query.SMALL)


def test_repeated_queries_agree_with_enumeration(thresholds):
    impossible = 0
    for seed in range(100):
        rng, model, tables, outcome, do, given = random_question(seed)
        truth = brute_force(model, tables, outcome, do, given)
        free = {name for name in do + given if rng.random() < 0.25}
        for _ in range(4):
            values = {n: rng.randrange(tables[n].shape[-1]) for n in do + given if n not in free}
            settings, evidence = ({n: values.get(n) for n in names} for names in (do, given))
            table = model.query(outcome, do=settings, given=evidence)
            assert table.inputs == tuple(name for name in do + given if name in free)
            expected = truth[tuple(values.get(name, slice(None)) for name in do + given)]
            np.testing.assert_allclose(table.array, expected, rtol=1e-12, strict=True)
            impossible += not table.determined
    assert impossible > 20


def test_much_evidence_agrees_with_exact_fractions():
    for seed in range(12):
        rng = random.Random(seed)
        model, tables = random_model(rng, count=40, zeros=0.1)
        exact = model.with_mechanisms(tables, exact=True)
        outcome, *given = rng.sample(model.observed, 21)
        columns = {
            name: column for name, column in model.sample(4, seed=0).items() if name in given
        }
        for name in given[:4]:
            columns[name][-1] = 0  # which may well be impossible
        truth = exact.query_many(outcome, columns).astype(float)
        np.testing.assert_allclose(model.query_many(outcome, columns), truth)
        for row, expected in enumerate(truth):
            case = {name: column[row] for name, column in columns.items()}
            np.testing.assert_allclose(model.query(outcome, given=case).array, expected)


def test_query_many_agrees_with_enumeration(thresholds):
    for seed in range(60):
        rng, model, tables, outcome, do, given = random_question(seed)
        columns = {n: [rng.randrange(tables[n].shape[-1]) for _ in range(30)] for n in given}
        truth = brute_force(model, tables, outcome, do, given)[(0,) * len(do)]
        found = model.query_many(outcome, given=columns, do=dict.fromkeys(do, 0))
        np.testing.assert_allclose(found, truth[tuple(columns.values())], rtol=1e-12, strict=True)


def test_marginals_agree_with_enumeration(thresholds):
    for seed in range(40):
        _, model, tables, _, do, given = random_question(seed)
        found = model.marginals(do=dict.fromkeys(do, 0), given=dict.fromkeys(given, 0))
        assert list(found) == [name for name in model.observed if name not in do + given]
        for name, table in found.items():
            truth = brute_force(model, tables, [name], do, given)[(0,) * len(do + given)]
            np.testing.assert_allclose(table.array, truth, rtol=1e-12, strict=True)


def test_evidence_is_kept_under_an_intervention():
    exact = GRAPH.with_mechanisms(TABLES, exact=True)
    assert exact.query("Y", do={"X": 1}, given={"D": 1})[1] == Fraction(56, 59)
    assert exact.query_many("Y", {"D": [0, 1]}, do={"X": 1})[1, 1] == Fraction(56, 59)
    assert exact.marginals(do={"X": 1}, given={"D": 1})["Y"][1] == Fraction(56, 59)
    assert MODEL.query("Y", do={"X": 1}, given={"D": 1})[1] == pytest.approx(56 / 59)


def test_impossible_evidence_gets_no_number_even_if_separated(thresholds):
    tables = {"A": [1, 0], "B": [[1, 0], [0.5, 0.5]], "Y": [0.3, 0.7]}
    model = mc.CausalModel("A -> B; Y").with_mechanisms(tables)
    for _ in range(3):
        assert model.query("Y", given={"B": 0})[1] == 0.7
        with pytest.raises(mc.PositivityError, match="B=1"):
            model.query("Y", given={"B": 1})[1]
    assert np.isnan(model.query_many("Y", {"B": [0, 1]})).tolist() == [[0, 0], [1, 1]]
    assert not model.marginals(given={"B": 1})["Y"].determined


def test_separated_evidence_is_possible_exactly_where_enumeration_says(thresholds):
    verdicts = []
    for seed in range(40):
        rng = random.Random(seed)
        causes, tables = random_model(rng, count=10, zeros=0.6)
        graph = mc.CausalModel(MixedGraph((*causes.observed, "Y"), causes.directed))
        model, given = graph.with_mechanisms(tables | {"Y": [0.3, 0.7]}), rng.sample([*tables], 3)
        possible = brute_force(causes, tables, given, [], []) > 0
        cases = [*np.ndindex(possible.shape)] * 2
        for case in rng.sample(cases, len(cases)):
            assert model.query("Y", given=dict(zip(given, case))).determined == possible[case]
        rows = model.query_many("Y", dict(zip(given, np.transpose(cases))))
        assert np.isfinite(rows[:, 0]).tolist() == [possible[case] for case in cases]
        verdicts += [*possible.flat]
    assert 0.2 < np.mean(verdicts) < 0.8


@pytest.mark.parametrize("form", [np.array, list])
def test_an_underflow_is_not_taken_for_a_zero(form):
    """Y=1 needs two events of probability 1e-200, and Y=2 is impossible."""
    tables = {"A": [1, 1e-200], "Y": [[1.0, 0, 0], [1, 1e-200, 0]], "Z": [0.5, 0.5]}
    model = mc.CausalModel("A -> Y; Z").with_mechanisms({n: form(t) for n, t in tables.items()})
    expected = [1, 5e-324, 0]
    assert model.query("Y").array.tolist() == model.marginals()["Y"].array.tolist() == expected
    assert model.query_many("Y", {"Z": [0, 1]}).tolist() == [expected] * 2


def test_two_thousand_observed_children():
    """The first thousand make one cause 10^954 times likelier, and the rest all but undo that."""
    children = [f"c{i}" for i in range(2000)]
    graph = mc.CausalModel(MixedGraph((), tuple(("cause", child) for child in [*children, "next"])))
    noisy = np.array([[0.9, 0.1], [0.1, 0.9]])
    tables = {"cause": np.array([0.5, 0.5])} | dict.fromkeys([*children, "next"], noisy)
    model = graph.with_mechanisms(tables)
    evidence = {child: int(i > 998) for i, child in enumerate(children)}
    assert model.query("cause", given=evidence)[1] == pytest.approx(81 / 82, rel=1e-9)
    assert model.marginals(given=evidence)["cause"][1] == pytest.approx(81 / 82, rel=1e-9)
    rows = model.query_many("cause", {child: [v, 1 - v] for child, v in evidence.items()})
    np.testing.assert_allclose(rows[:, 1], [81 / 82, 1 / 82], rtol=1e-9)


def test_all_marginals_of_a_long_hidden_chain():
    """Against the forward-backward recursion. The evidence has a probability near 10^-480."""
    n, rng = 1500, np.random.default_rng(0)
    move, emit = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.8, 0.2], [0.25, 0.75]])
    edges = [(f"h{i}", f"h{i + 1}") for i in range(n - 1)] + [(f"h{i}", f"o{i}") for i in range(n)]
    tables = {head: move if head[0] == "h" else emit for _, head in edges}
    model = mc.CausalModel(MixedGraph((), tuple(edges))).with_mechanisms(tables | {"h0": move[0]})
    seen = rng.integers(2, size=n)
    forward, backward = [move[0] * emit[:, seen[0]]], [np.ones(2)]
    for early, late in zip(seen[1:], seen[:0:-1]):
        forward.append(forward[-1] / forward[-1].sum() @ move * emit[:, early])
        backward.append(move @ (emit[:, late] * backward[-1]) / backward[-1].sum())
    truth = np.array(forward) * backward[::-1]
    found = model.marginals(given={f"o{i}": state for i, state in enumerate(seen)})
    np.testing.assert_allclose(
        [table.array for table in found.values()], truth / truth.sum(axis=1, keepdims=True)
    )


def test_marginals_of_a_network_too_wide_to_take_whole():
    """Each pair of 40 causes has an effect, so that only its ancestors keep each query small."""
    pairs = [(f"c{i}", f"c{j}") for i in range(40) for j in range(i)]
    edges = tuple((cause, a + b) for a, b in pairs for cause in (a, b))
    both = np.array([[[1.0, 0], [1, 0]], [[1, 0], [0, 1]]])
    tables = {
        name: both if name.count("c") > 1 else np.array([0.5, 0.5]) for e in edges for name in e
    }
    found = mc.CausalModel(MixedGraph((), edges)).with_mechanisms(tables).marginals(given={"c0": 1})
    assert (found["c1c0"][1], found["c2c1"][1]) == (0.5, 0.25)


def test_a_soft_intervention_needs_no_further_table():
    soft = MODEL.soft("X")
    table = soft.query("Y")
    assert table.states["I_X"] == (0, 1, "⋆")
    truth = [*MODEL.query("Y", do="X").array, MODEL.query("Y").array]
    np.testing.assert_allclose(table.array, truth)
    np.testing.assert_allclose(soft.backend(soft.diagram.marginal("Y")).array, truth)
    assert set(soft.sample(50, do={"I_X": 1})["X"]) == {1}


def test_the_order_of_axes_and_the_values_of_inputs():
    model = MODEL.do("Z")
    table = model.query("Y", do="X", given="D")
    assert table.inputs == ("X", "D", "Z")
    np.testing.assert_allclose(table.array, MODEL.query("Y", do="X", given=["D", "Z"]).array)
    assert model.query("Y", given=["D", "Z"]).inputs == ("D", "Z")
    assert model.query("Y", given={"Z": 1}) == model.query("Y", do={"Z": 1})
    np.testing.assert_allclose(model.query_many("Y", {"Z": [0, 1]}), model.query("Y").array)
    assert model.marginals()["Y"] == model.query("Y")


def test_models_that_share_a_backend_share_no_plan():
    assert MODEL.query("Y").inputs == () and MODEL.do("X").query("Y").inputs == ("X",)
    assert pickle.loads(pickle.dumps(MODEL)).query("Y") == MODEL.query("Y")


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_query_many_reads_frames_with_missing_values(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    found = MODEL.query_many("Y", make({"X": [1, None, 0, None], "D": ["1", "0", None, None]}))
    cases = [{"X": 1, "D": 1}, {"D": 0}, {"X": 0}, {}]
    np.testing.assert_allclose(found, [MODEL.query("Y", given=case).array for case in cases])


def test_a_missing_value_that_may_be_a_state_is_refused():
    model = GRAPH.with_mechanisms(TABLES, {"D": ["None", "Severe"]})
    assert model.query_many("Y", {"D": ["None"]}).shape == (1, 2)
    assert model.query_many("Y", {"D": []}).shape == (0, 2)
    with pytest.raises(mc.MarkovError, match="may be its state 'None'"):
        model.query_many("Y", {"D": [np.nan, "Severe"]})


def test_variables_that_are_drawn_together_keep_their_joint_law():
    n = 200_000
    for seed in range(12):
        model, tables = random_model(random.Random(seed), count=10)
        truth = n * brute_force(model, tables, model.observed, [], [])
        counts = np.zeros(truth.shape)
        np.add.at(counts, tuple(model.sample(n, seed=seed).values()), 1)
        assert not counts[truth == 0].any()
        common = truth > 10
        statistic = ((counts - truth)[common] ** 2 / truth[common]).sum()
        assert abs(statistic - common.sum()) < 5 * np.sqrt(2 * common.sum())


@pytest.mark.parametrize("states", [3, 12, 128, 129, 256, 300])
def test_rare_states_are_drawn_as_often_as_they_should_be(states):
    """All but one are below the 256th that a random byte tells, and some are impossible."""
    n, rng = 1_000_000, np.random.default_rng(states)
    rare = rng.choice([0, 1e-30, 1e-4, 1e-3], (2, states))
    rare[:, :2], rare[:, -1] = [[1e-4, 0], [0, 1e-3]], 1
    rare /= rare.sum(axis=1, keepdims=True)
    tables = {"A": [0.7, 0.3], "B": rare, "C": rng.dirichlet([9, 9], states)}
    model = mc.CausalModel("A -> B -> C").with_mechanisms(tables)
    narrow = np.random.Generator(np.random.MT19937(states))  # its raw words have only 32 bits
    counts = np.zeros((2, states, 2))
    np.add.at(counts, tuple(model.sample(n, seed=narrow).values()), 1)
    law = stats.binom(n, np.einsum("a,ab,bc->abc", *tables.values()))
    assert np.minimum(law.cdf(counts), law.sf(counts - 1)).min() > 1e-6


def test_samples_hold_states_and_follow_the_intervention():
    model = GRAPH.with_mechanisms(TABLES, {"X": ["a", "b"], "Y": ["no", "yes"]}).hide("Z")
    columns = model.sample(40_000, do={"X": "b"}, seed=3)
    assert list(columns) == ["X", "Y", "D"] and set(columns["X"]) == {"b"}
    assert np.mean(columns["Y"] == "yes") == pytest.approx(0.7, abs=0.01)
    assert (model.sample(40_000, do={"X": "b"}, seed=3)["Y"] == columns["Y"]).all()
    assert len(model.sample(0)["Y"]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.query("y"), "Did you mean 'Y'"),
        (lambda: MODEL.query([]), "no outcome"),
        (lambda: MODEL.query("Y", given={"X": 2}), "Unknown state 2 of 'X'"),
        (lambda: MODEL.query("Y", given={0: 1}), "A name is text"),
        (lambda: MODEL.query("Y", do="Y"), "both an outcome and intervened on"),
        (lambda: MODEL.query("Y", do="X", given="X"), "both intervened on and given"),
        (lambda: MODEL.hide("Z").query("Y", given="Z"), "'Z' is latent"),
        (lambda: MODEL.do("X").query("X"), "'X' is an input"),
        (lambda: MODEL.do("X").sample(1), "'X' has no law"),
        (lambda: MODEL.sample(1, do="X"), "'X' needs a value"),
        (lambda: MODEL.sample(-1), "whole number"),
        (lambda: MODEL.sample(1, seed="a"), "seed"),
        (lambda: MODEL.sample(10**12), "limit"),
        (lambda: MODEL.query_many("Y", {"X": [0], "D": [0, 1]}), "differ in length"),
        (lambda: MODEL.query_many("Y", {"X": 0}), "is no column"),
        (lambda: MODEL.query_many("Y", "X"), "no such file"),
        (lambda: GRAPH.query("Y"), "without mechanisms"),
        (lambda: GRAPH.with_mechanisms({"Z": [1]}), "No mechanism is given for 'X', 'Y', 'D'"),
        (lambda: GRAPH.with_mechanisms(TABLES | {"D": [1, 0]}), "'D' has the shape"),
        (lambda: GRAPH.with_mechanisms(TABLES | {"D": [[1], [1], [1]]}), "'D' has the shape"),
        (lambda: mc.CausalModel("X <-> Y").with_mechanisms({}), "Declare it as a latent"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(mc.MarkovError, match=message):
        call()


def test_the_mechanisms_choose_the_backend():
    graph, noise = mc.CausalModel("X -> Y"), mc.Normal(mean=[1], cov=[[1]])
    linear = graph.with_mechanisms({"X": noise, "Y": mc.Normal(matrix=[[2]], mean=[0], cov=[[1]])})
    assert linear.marginals(do={"X": 3})["Y"].mean == pytest.approx([6])
    drawn = graph.with_mechanisms({"X": noise, "Y": lambda rng, n, x: x**2})
    assert drawn.sample(2, do={"X": 3})["Y"].tolist() == [9, 9]


def plain(state):
    """A spelling that pyAgrum can read, for states such as `<5` and `Asy/Patch` in child."""
    return state if state.isidentifier() or state.isdigit() else "s" + re.sub(r"\W", "_", state)


def pyagrum_posterior(path, folder):
    gum = pytest.importorskip("pyagrum")
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    spell = plain if path.stem == "child" else str
    if spell is plain:
        lists = r"(?<=\] \{ ).*(?= \})|(?<=  \().*(?=\))"
        text = re.sub(lists, lambda found: ", ".join(map(plain, found[0].split(", "))), text)
    (folder / "network.bif").write_text(text)
    network = gum.loadBN(str(folder / "network.bif"))

    def posterior(outcome, do, given):
        do, given = ({name: spell(s) for name, s in values.items()} for values in (do, given))
        cut = gum.BayesNet(network)
        for name, state in do.items():
            for parent in list(cut.parents(name)):
                cut.eraseArc(parent, cut.idFromName(name))
            cut.cpt(name).fillWith([float(s == state) for s in cut.variable(name).labels()])
        engine = gum.LazyPropagation(cut)
        engine.setNumberOfThreads(1)
        engine.setEvidence(do | given)
        engine.addTarget(outcome)
        return engine.posterior(outcome).toarray()

    return posterior


@needs_corpus
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: path.name)
def test_the_networks_agree_with_a_peer(path, tmp_path):
    peer = pyagrum_posterior(path, tmp_path)
    model, rng = mc.read(path), random.Random(0)
    for interventions in (0, 1, 2):
        outcome = rng.choice([name for name in model.observed if model.parents(name)])
        above = sorted(model.graph.ancestors([outcome]) - {outcome})
        chosen = rng.sample(above, min(interventions, len(above)))
        do = {name: rng.choice(model.states(name)) for name in chosen}
        row = model.sample(1, do=do, seed=0)
        others = [name for name in model.observed if name != outcome and name not in do]
        given = {name: row[name][0] for name in rng.sample(others, 3)}
        found = model.query(outcome, do=do, given=given).array
        np.testing.assert_allclose(found, peer(outcome, do, given), atol=1e-5)


@needs_corpus
def test_rows_too_large_to_answer_together_are_answered_in_turn():
    model = mc.read(CORPUS / "networks" / "diabetes.bif.gz")
    sample = model.sample(1000, seed=445334)
    rows = {name: sample[name] for name in ("met_irr_10", "ins_dep_util_21", "basal_bal_20")}
    last = model.query("cho_0", given={name: column[-1] for name, column in rows.items()})
    np.testing.assert_allclose(model.query_many("cho_0", rows)[-1], last.array)


def test_only_tables_can_be_exact():
    with pytest.raises(mc.MarkovError, match="Gaussian has no exact fractions"):
        mc.CausalModel("X").with_mechanisms({"X": mc.Normal(mean=0, cov=1)}, exact=True)


def test_a_function_that_names_its_parents_in_another_order_is_refused():
    graph = mc.CausalModel("Z -> X -> Y; Z -> Y")
    roots = {"Z": mc.Normal(cov=1), "X": mc.Normal(1, 0, 1)}
    for swapped in (
        lambda z, x: x - z,
        lambda rng, n, z, x, scale=1: rng.normal(x - z, scale, n),
        mc.Declared(lambda z, x: x - z),
    ):
        with pytest.raises(mc.MarkovError, match="'z', 'x', but gets 'X', 'Z'"):
            graph.with_mechanisms(roots | {"Y": swapped})
    for fine in (lambda x, z: x - z, lambda y, x: y - x, np.subtract):
        x, y, z = graph.with_mechanisms(roots | {"Y": fine}).query(["X", "Y", "Z"]).sample(5)
        assert np.allclose(y, x - z)


def test_a_root_that_is_given_slopes_is_told_to_name_its_mean():
    with pytest.raises(mc.MarkovError, match=r"no inputs.*Normal\(mean=0, cov=1\)"):
        mc.CausalModel("X -> Y").with_mechanisms({"X": mc.Normal(0, 1), "Y": mc.Normal(1, 0, 1)})


def test_laws_and_draws_take_the_path_of_their_plot_by_position(tmp_path):
    model = mc.CausalModel("X -> Y").with_mechanisms(
        {"X": mc.Normal(cov=1), "Y": mc.Normal(1, 0, 1)}
    )
    law, path = model.query("Y"), tmp_path / "plot.svg"
    for result in law, model.query("Y", do="X"), law.sample(50, seed=0):
        result.plot(path)
        assert path.read_text() == result.plot().svg()


def test_an_empty_stratum_is_named_once():
    model = mc.CausalModel("Z -> X -> Y; Z -> Y")
    tables = {"Z": [0.5, 0.5], "X": [[1, 0], [0.5, 0.5]], "Y": np.full((2, 2, 2), 0.5)}
    assert "at (X=1, Z=0)" in str(
        model.identify("Y", do="X").discharge(model.with_mechanisms(tables))
    )
