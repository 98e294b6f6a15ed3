"""Independent truth for Gaussian kernels: covariances in fractions, with random versions."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np

import markovcat as mc
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.wiring.core import Box, Builder, definitions
from tests.causal.truth import random_graph, random_question
from tests.oracle import random_wiring


def zeros(*shape):
    return np.full(shape, Fraction(0), object)


def times(left, right):
    return left @ right + zeros(*left.shape[:1], *right.shape[1:])


class ExactGaussian:
    """Kernels as (matrix, mean, cov). `silent` is the share of noise terms that are left out.

    Conditionals are found one coordinate at a time. Where that coordinate has no variance, its
    gain is arbitrary, and `version` seeds it.
    """

    def __init__(self, seed, silent=0.0, dims=None, decades=0, version=0):
        self.rng, self.versions = random.Random(seed), random.Random(version)
        self.silent, self.dims, self.decades = silent, dims or {"A": 1, "B": 2}, decades
        self.kernels = {}

    def size(self, types):
        return sum(self.dims[space] for space in types)

    def numbers(self, *shape):
        array = zeros(*shape)
        for index in np.ndindex(*shape):
            array[index] = Fraction(self.rng.randint(-9, 9), self.rng.choice([1, 3, 7, 10]))
        return array

    def generator(self, box):
        size = self.size(box.cod)
        noise = np.tril(self.numbers(size, size), -1)
        for i in range(size):
            noise[i, i] = Fraction(self.rng.randint(1, 9), 7)
            noise[:, i] *= not (box.deterministic or self.rng.random() < self.silent)
        noise = noise * Fraction(10) ** self.rng.randint(-self.decades, self.decades)
        return self.numbers(size, self.size(box.dom)), self.numbers(size), times(noise, noise.T)

    def conditional(self, box):
        matrix, mean, cov = self(box.source)
        cut, size = self.size(box.cod), len(mean)
        affine = np.hstack([zeros(size, size - cut), matrix, mean[:, None]])
        for y in range(cut, size):
            surprise = -affine[y]
            surprise[y - cut] += 1
            gain = cov[:, y] / cov[y, y] if cov[y, y] else zeros(size)
            if not cov[y, y]:
                gain[:cut] = [Fraction(self.versions.randint(-999, 999), 97) for _ in range(cut)]
            affine, cov = affine + np.outer(gain, surprise), cov - np.outer(gain, cov[y])
        return affine[:cut, :-1], affine[:cut, -1], cov[:cut, :cut]

    def kernel(self, box):
        if box not in self.kernels:
            self.kernels[box] = (self.conditional if box.source else self.generator)(box)
        return self.kernels[box]

    def __call__(self, wiring):
        inputs = self.size(wiring.dom)
        matrix, mean = zeros(inputs, inputs) + np.eye(inputs, dtype=int), zeros(inputs)
        cov = zeros(inputs, inputs)
        starts = np.cumsum([0, *(self.dims[space] for space in wiring.types)])

        def rows(wires):
            return [row for wire in wires for row in range(starts[wire], starts[wire + 1])]

        for node in wiring.nodes:
            (slope, shift, noise), reads = self.kernel(node.box), rows(node.inputs)
            across = times(slope, cov[reads])
            cov = np.block([[cov, across.T], [across, times(across[:, reads], slope.T) + noise]])
            matrix = np.vstack([matrix, times(slope, matrix[reads])])
            mean = np.concatenate([mean, times(slope, mean[reads]) + shift])
        kept = rows(wiring.outputs)
        return matrix[kept], mean[kept], cov[np.ix_(kept, kept)]

    def normals(self, wiring):
        boxes = [box for box in definitions(wiring) if box.source is None]
        return {box: mc.Normal(*self.kernel(box)) for box in boxes}

    def backend(self, wiring):
        return mc.Gaussian(self.dims, self.normals(wiring))


def nested_wiring(rng, depth, boxes=5):
    """A diagram in which, `depth` times over, a conditional is fed values from another draw."""
    wiring = random_wiring(rng, boxes, inputs=rng.randint(0, 1), deterministic=0)
    for _ in range(depth):
        order = rng.sample(range(len(wiring.cod)), min(len(wiring.cod), rng.randint(2, 5)))
        given = rng.randint(1, len(order) - 1)
        box = Box.defined(wiring.keep(order), given)
        builder = Builder(wiring.dom)
        first, second = (builder.inline(wiring, builder.inputs) for _ in range(2))
        reads = [(first if rng.random() < 0.7 else second)[i] for i in order[-given:]]
        made = builder.add(box, [*reads, *builder.inputs])
        wiring = builder.finish(
            [*made, *(w for i, w in enumerate(first) if i not in order[:-given])]
        )
    return wiring


def error(normal, truth):
    """The largest difference, each coordinate against its own size."""
    matrix, mean, cov = (part.astype(float) for part in truth)
    std = np.sqrt(cov.diagonal())
    size = std + np.abs(mean) + np.abs(matrix).sum(axis=1)
    size, std = np.where(size, size, 1), np.where(std, std, 1)
    differences = [
        (normal.matrix - matrix) / size[:, None],
        (normal.mean - mean) / size,
        (normal.cov - cov) / std / std[:, None],
    ]
    return max(np.abs(part).max(initial=0) for part in differences)


def nested_outcome(seed, depth, boxes=5, **options):
    """How the backend fares on one nested diagram: right, refused, needlessly refused or wrong."""
    wiring = nested_wiring(random.Random(seed), depth, boxes)
    first, second = (ExactGaussian(seed, version=version, **options) for version in (1, 2))
    backend, truth = first.backend(wiring), first(wiring)
    second.normals(wiring)
    determined = all((ours == theirs).all() for ours, theirs in zip(truth, second(wiring)))
    try:
        result = backend(wiring)
    except mc.MarkovError:
        return "needlessly refused" if determined else "refused"
    return "right" if determined and error(result, truth) < 1e-6 else "wrong"


class LinearModel:
    """A random linear Gaussian model with a latent cause for each bidirected edge of `graph`."""

    def __init__(self, graph, seed, silent=0.0, decades=0, slopes=None):
        rng = np.random.default_rng(seed)
        causes = {f"L{i}": edge for i, edge in enumerate(graph.bidirected)}
        edges = graph.directed + tuple((u, end) for u, edge in causes.items() for end in edge)
        bare = mc.CausalModel(MixedGraph(graph.observed, edges, latent=tuple(causes)))
        self.names = list(bare.graph.nodes)
        size = len(self.names)
        self.slopes, self.means = (
            zeros(size, size),
            zeros(size) + rng.integers(-3, 4, size).tolist(),
        )
        self.variances = zeros(size)
        kernels = {}
        for i, name in enumerate(self.names):
            parents = [self.names.index(parent) for parent in bare.parents(name)]
            for j in parents:
                self.slopes[i, j] = Fraction(int(rng.choice([-1, 1]) * rng.integers(3, 21)), 10)
                if slopes:
                    self.slopes[i, j] = Fraction(slopes[rng.integers(len(slopes))])
            scale = Fraction(100) ** int(rng.integers(-decades, decades + 1))
            self.variances[i] = scale * int(rng.integers(1, 5)) / 3 * bool(rng.random() >= silent)
            kernels[name] = mc.Normal(self.slopes[i, parents], self.means[i], self.variances[i])
        self.model, self.order = bare.with_mechanisms(kernels), bare.graph.order

    def __call__(self, outcome, do):
        """The exact (matrix, mean, cov) of the intervention, by substituting the equations."""
        effects = zeros(len(self.names), len(self.names))
        for name in self.order:
            i = self.names.index(name)
            effects[i] = (self.slopes[i] * (name not in do)) @ effects
            effects[i, i] = Fraction(1)
        effects = effects[[self.names.index(name) for name in outcome]]
        free = np.array([name not in do for name in self.names])
        matrix = effects[:, [self.names.index(name) for name in do]]
        return matrix, effects @ (self.means * free), effects * (self.variances * free) @ effects.T


def from_covariance(effect, model):
    """The value of an effect when the observed law is given as one covariance, in floats."""
    (law,) = effect.question.law_boxes
    joint = model.query(law.cod)
    kernels = {law: mc.Normal(mean=joint.mean, cov=joint.cov)}
    return mc.Gaussian(dict.fromkeys(law.cod, 1), kernels)(effect.estimand)


def estimand_outcomes(count, size=(4, 7), evaluate=mc.Effect.evaluate, **options):
    """How the estimands of `count` identifiable effects fare on the observed law alone."""
    rng, outcomes = random.Random(0), Counter()
    while outcomes.total() < count:
        graph = random_graph(rng, rng.randint(*size))
        outcome, do, _ = random_question(rng, graph)
        effect = graph.identify(outcome, do)
        if not effect or not graph.bidirected or not effect.estimand.read & {0}:
            continue
        truth = LinearModel(graph, rng.getrandbits(32), **options)
        try:
            gap = error(evaluate(effect, truth.model), truth(outcome, do))
            outcomes["right" if gap < 1e-6 else "wrong"] += 1
        except mc.MarkovError:
            outcomes["refused"] += 1
    return outcomes


def vast_outcome(seed, size=(4, 8)):
    """How a formula of several terms fares among vast and tiny coefficients, term by term."""
    rng, big, effect = random.Random(seed), 10 ** (2 + seed % 11), None
    while not (effect and len(effect.estimand.nodes) > 2):
        graph = random_graph(rng, rng.randint(*size))
        outcome, do, _ = random_question(rng, graph)
        effect = graph.identify(outcome, do)
    truth = LinearModel(graph, seed, slopes=[1, -1, 2, "0.3", Fraction(1, big), big, -big, big + 1])
    try:
        found = effect.evaluate(truth.model)
    except mc.MarkovError:
        return "refused"
    matrix, mean, cov = (part.astype(float) for part in truth(outcome, do))
    pairs = (found.matrix, matrix), (found.mean, mean), (found.std, cov.diagonal() ** 0.5)
    close = all((abs(ours - true) <= 1e-6 * np.maximum(abs(true), 1)).all() for ours, true in pairs)
    return "right" if close else "wrong"


def cancelling_outcome(seed, big, names="ABCD"):
    """How one conditional fares among coefficients near `big` that cancel, term by term."""
    rng, rows, kernels, size = random.Random(seed), {}, {}, len(names)
    graph = mc.CausalModel("; ".join(f"{a} -> {b}" for a, b in combinations(names, 2)))
    for i, name in enumerate(names):  # each row is a sum of the noises and a constant
        slopes = [rng.choice([0, 1, -1, 2, big, -big, big + 1]) for _ in range(i)]
        own = np.array([Fraction(j in (i, size)) for j in range(size + 1)])
        rows[name] = own + sum(w * rows[p] for w, p in zip(slopes, graph.parents(name)))
        kernels[name] = mc.Normal(list(map(float, slopes)) or None, 1, 1)
    outcome, *given = rng.sample(names, rng.randint(2, size))
    left = [np.append(rows[a], [-(a == b) for b in given]) for a in [*given, outcome]]
    while len(left) > 1:
        y = left.pop(0)
        left = [row - y * (row[:size] @ y[:size]) / (y[:size] @ y[:size]) for row in left]
    noise, affine = np.split(left[0], [size])
    try:
        found = graph.with_mechanisms(kernels).query(outcome, given=given).reordered(given)
    except mc.MarkovError:
        return "refused"
    truth = np.array([*affine, noise @ noise], float)
    gaps = [found.mean.item(), *found.matrix[0], found.cov.item()] - truth
    return "right" if (abs(gaps) <= 1e-6 * np.maximum(abs(truth), 1)).all() else "wrong"
