"""Queries, samples and contraction in the finite backend, beside pyAgrum, bnlearn and DisCoPy."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import product

import numpy as np
import pyagrum as gum
import sympy
from discopy import markov, tensor

import markovcat as mc
from benchmarks.harness import CORPUS, Job, close
from markovcat.graphs.mixed_graph import MixedGraph

NETWORKS = sorted((CORPUS / "networks").glob("*.bif*"))
ENGINES = {"pyAgrum (lazy)": gum.LazyPropagation, "pyAgrum (elimination)": gum.VariableElimination}
QUERIES, REPEATS, ROWS, DRAWS = 10, 50, 1000, 100_000
# It draws a sample for an empty line, and gives the frequencies of a variable for its name.
RBN = f"""
network <- bnlearn::read.bif(commandArgs(TRUE))
requests <- file("stdin", "r")
while (length(name <- readLines(requests, 1))) {{
  if (name == "") rows <- bnlearn::rbn(network, {DRAWS})
  writeLines(if (name == "") "" else paste(prop.table(table(rows[[name]])), collapse = " "))
  flush(stdout())
}}
"""


class Network:
    """One network for both libraries, and random questions with possible evidence."""

    def __init__(self, path, seed):
        self.path = path
        self.model = model = mc.read(path)
        self.states = {name: model.backend.states(name) for name in model.observed}
        # Built from our tables, because pyAgrum cannot read every file. Tests compare the readers.
        self.peer = gum.BayesNet()
        for name, states in self.states.items():
            self.peer.add(gum.LabelizedVariable(name, name, len(states)))
        for name in model.observed:
            for parent in reversed(model.parents(name)):
                self.peer.addArc(parent, name)
            table = model.backend.array(model.mechanisms[name].kernel)
            self.peer.cpt(name).fillWith(table.ravel().tolist())
        rng, self.columns = random.Random(seed), model.sample(ROWS, seed=seed)
        self.questions = [rng.sample(model.observed, 4) for _ in range(QUERIES)]

    def fresh(self):
        """The model, with no plan left from an earlier round."""
        self.model.backend.prepared.clear()
        return self.model

    def cases(self, names, count):
        return [{name: self.columns[name][row] for name in names} for row in range(count)]

    def numbered(self, names, count):
        return [
            {name: self.states[name].index(state) for name, state in case.items()}
            for case in self.cases(names, count)
        ]


def start(engine, peer, outcome, evidence):
    inference = engine(peer)
    inference.setEvidence(evidence)
    inference.addTarget(outcome)
    return inference


def again(inference, outcome, evidence):
    inference.updateEvidence(evidence)
    return inference.posterior(outcome).toarray()


def first_ours(network):
    """Each question is the very first that its model is asked."""
    asked = [
        (mc.read(network.path), outcome, network.cases(given, 1)[0])
        for outcome, *given in network.questions
    ]
    return lambda: [model.query(outcome, given=case).array for model, outcome, case in asked]


def first_peer(engine, network):
    """It too has a new network for each question."""
    asked = [
        (gum.BayesNet(network.peer), outcome, network.numbered(given, 1)[0])
        for outcome, *given in network.questions
    ]

    def posterior(peer, outcome, case):
        inference = start(engine, peer, outcome, case)
        return inference.posterior(outcome).toarray()

    return lambda: [posterior(*question) for question in asked]


def repeated_ours(network):
    """The first query is not timed. Folding its plan, which the second one does, is."""
    model = network.fresh()
    asked = [(y, network.cases(given, REPEATS + 1)) for y, *given in network.questions[:4]]
    for outcome, cases in asked:
        model.query(outcome, given=cases.pop())
    return lambda: [model.query(y, given=case).array for y, cases in asked for case in cases]


def repeated_peer(engine, network):
    asked = [(y, network.numbered(given, REPEATS + 1)) for y, *given in network.questions[:4]]
    asked = [(start(engine, network.peer, y, cases.pop()), y, cases) for y, cases in asked]
    for inference, outcome, _ in asked:
        inference.posterior(outcome)
    return lambda: [again(inference, y, case) for inference, y, cases in asked for case in cases]


def many_ours(number, network):
    model, (outcome, *given) = network.fresh(), network.questions[number]
    return lambda: model.query_many(outcome, {name: network.columns[name] for name in given})


def many_peer(number, engine, network):
    outcome, *given = network.questions[number]
    cases = network.numbered(given, ROWS)

    def loop():
        inference = start(engine, network.peer, outcome, cases[0])
        return [again(inference, outcome, case) for case in cases]

    return loop


def marginals_ours(network):
    model, (case,) = network.fresh(), network.cases(network.questions[0][1:], 1)
    return lambda: [table.array for table in model.marginals(given=case).values()]


def marginals_peer(engine, network):
    (case,) = network.numbered(network.questions[0][1:], 1)
    others = [name for name in network.states if name not in case]

    def marginals():
        inference = engine(network.peer)
        inference.setEvidence(case)
        return [inference.posterior(name).toarray() for name in others]

    return marginals


def sample_ours(network):
    return lambda: network.model.sample(DRAWS, seed=0).to_pandas()


def sample_peer(network):
    """Only the drawing: pyAgrum's own data frame would take five times as long again."""

    def frequencies(generator, name):
        column = list(generator.varOrderNames()).index(name)
        places = [generator.samplesAt(row, column) for row in range(DRAWS)]
        return np.bincount(places, minlength=len(network.states[name])) / DRAWS

    def draw():
        generator = gum.BNDatabaseGenerator(network.peer)
        generator.drawSamples(DRAWS)
        return partial(frequencies, generator)

    return draw


@cache
def has_bnlearn():
    line = ["Rscript", "-e", "library(bnlearn)"]
    return shutil.which("Rscript") and not subprocess.run(line, capture_output=True).returncode


@contextmanager
def sample_in_r(path):
    """`rbn` in an R that stays running, so that neither its start nor its reading is timed."""
    line, pipe = ["Rscript", "-e", RBN, path], subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True) as r:

        def ask(name):
            print(name, file=r.stdin, flush=True)
            return list(map(float, r.stdout.readline().split()))

        def draw():
            ask("")
            return ask

        @cache
        def setup():
            draw()
            return draw

        yield setup


def same_frequencies(network, frame, frequencies):
    """The last variable of the order has the same frequencies, up to sampling error."""
    name = network.model.graph.order[-1]
    ours = frame[name].value_counts(normalize=True, sort=False)
    return np.allclose(ours, frequencies(name), rtol=0, atol=0.012)


def sample_jobs(network):
    name, case = "`sample` to a data frame, 100,000 rows", network.path.stem
    ours, same = partial(sample_ours, network), partial(same_frequencies, network)
    yield Job(name, case, ours, {"pyAgrum": partial(sample_peer, network)}, same, 40)
    if has_bnlearn():
        with sample_in_r(network.path) as rbn:
            yield Job(f"{name}, against R", case, ours, {"bnlearn": rbn}, same, 3)


def all_close(ours, theirs):
    return len(ours) == len(theirs) and all(map(close, ours, theirs))


def banded(boxes, seed):
    """A network of binary variables, each of which reads two of the four before it."""
    rng, names = random.Random(seed), [f"v{i}" for i in range(boxes)]
    edges = [
        (a, b) for i, b in enumerate(names) for a in rng.sample(names[max(i - 4, 0) : i], min(i, 2))
    ]
    graph = mc.CausalModel(MixedGraph(tuple(names), tuple(edges)))
    numbers = np.random.default_rng(seed)
    tables = {
        part.kernel: numbers.dirichlet([0.5, 0.5], (2,) * len(part.reads)).round(3)
        for part in graph.mechanisms.values()
    }
    return graph.diagram.marginal(names[-2:]), dict.fromkeys(names, 2), tables


def evaluate_ours(make, diagram, spaces, tables):
    return lambda: make(spaces, tables)(diagram).array


def evaluate_discopy(diagram, spaces, tables):
    plain = diagram.to_discopy()

    def array(box):
        if isinstance(box, markov.Copy):
            legs = np.zeros((2,) * (1 + len(box.cod)))
            legs[(range(2),) * legs.ndim] = 1
            return legs
        return tables[box.data]

    class Functor(tensor.Functor):
        def __call__(self, other):
            if isinstance(other, markov.Copy):
                return tensor.Tensor[float](array(other), self(other.dom), self(other.cod))
            return super().__call__(other)

    return lambda: Functor(lambda _: 2, array, markov.Category(), float)(plain).array


def possibilistic(spaces, tables):
    return mc.Possibilistic(spaces, {box: table > 0 for box, table in tables.items()})


def symbolic(spaces, tables):
    """The first table has a symbol in it."""
    t = sympy.Symbol("t")
    return mc.Symbolic(spaces, tables | {next(iter(tables)): [t, 1 - t]})


def jobs(seed: int) -> Iterator[Job]:
    load = cache(partial(Network, seed=seed))

    def on(path, contender, *arguments):
        return lambda: contender(*arguments, load(path))

    lazy = {"pyAgrum (lazy)": gum.LazyPropagation}
    for name, ours, peer, engines, target in [
        (f"First query of {QUERIES} freshly read models", first_ours, first_peer, ENGINES, 2),
        (f"Same query, 4 × {REPEATS} other values", repeated_ours, repeated_peer, ENGINES, 5),
        ("All marginals", marginals_ours, marginals_peer, lazy, 2),
    ]:
        for path in NETWORKS:
            peers = {label: on(path, peer, engine) for label, engine in engines.items()}
            if ours is marginals_ours and path.stem == "link":
                peers = {}  # pyAgrum runs out of memory with 8 GB
            yield Job(name, path.name.split(".")[0], on(path, ours), peers, all_close, target)
    # This ratio depends so much on the question that one for each network is too few.
    for path, number in product(NETWORKS, range(3)):
        case = f"{path.name.split('.')[0]}, question {number + 1}"
        peers = {label: on(path, many_peer, number, engine) for label, engine in lazy.items()}
        yield Job(
            "`query_many`, 1,000 rows", case, on(path, many_ours, number), peers, all_close, 40
        )
    for path in NETWORKS:
        if path.stem in ("asia", "alarm", "hailfinder", "hepar2"):
            yield from sample_jobs(load(path))
    small = banded(40, seed)
    peers = {"DisCoPy": partial(evaluate_discopy, *small)}
    yield Job(
        "Evaluating", "40 boxes", partial(evaluate_ours, mc.Finite, *small), peers, target=100
    )
    for name, make, sizes in [
        ("Evaluating", mc.Finite, (400, 4000)),
        ("Evaluating in fractions", partial(mc.Finite, exact=True), (40, 400)),
        ("Evaluating possibilities", possibilistic, (40, 400)),
        ("Evaluating in symbols", symbolic, (10, 100)),
    ]:
        for boxes in sizes:
            yield Job(name, f"{boxes:,} boxes", partial(evaluate_ours, make, *banded(boxes, seed)))
