"""Random linear Gaussian models, in which bias and variance follow from the covariances."""

import numpy as np

from markovcat.graphs.marks import check_adjustment
from tests.graphs import brute


class LinearModel:
    def __init__(self, graph, rng):
        self.graph, self.at = graph, {node: i for i, node in enumerate(graph.nodes)}
        size = len(graph.nodes)
        self.weights, self.noise = np.zeros((size, size)), np.diag(np.exp(rng.normal(0, 1, size)))
        for tail, head in graph.directed:
            self.weights[self.at[head], self.at[tail]] = rng.normal()
        for pair in graph.bidirected:
            loading = np.zeros(size)
            loading[self.places(pair)] = rng.normal(0, 2, 2)
            self.noise += np.outer(loading, loading)
        total = np.linalg.inv(np.eye(size) - self.weights)
        self.cov = total @ self.noise @ total.T

    def places(self, names):
        return [self.at[name] for name in names]

    def regress(self, outputs, given):
        """The slopes and the residual covariance."""
        a, b = self.places(outputs), self.places(given)
        slopes = np.linalg.solve(self.cov[np.ix_(b, b)], self.cov[np.ix_(b, a)]).T
        return slopes, self.cov[np.ix_(a, a)] - slopes @ self.cov[np.ix_(b, a)]

    def adjusts(self, treatment, outcome, covariates):
        cut = self.weights.copy()
        cut[self.places(treatment)] = 0
        total = np.linalg.inv(np.eye(len(cut)) - cut)
        effect = total[np.ix_(self.places(outcome), self.places(treatment))]
        context = [node for node in self.graph.inputs if node not in treatment]
        slopes, _ = self.regress(outcome, [*treatment, *covariates, *context])
        return np.allclose(slopes[:, : len(treatment)], effect, rtol=0, atol=1e-9)

    def variance(self, x, y, covariates):
        """The asymptotic variance of the least-squares slope."""
        given = [*covariates, *self.graph.inputs]
        return (self.regress([y], [x, *given])[1] / self.regress([x], given)[1]).item()


def optimal_by_trial(graph, x, y, rng, trials):
    """The valid sets that no other beats in any of some random models."""
    subsets = brute.subsets(set(graph.observed) - {x, y})
    valid = [one for one in subsets if check_adjustment(graph, x, y, one)]
    unbeaten = set(valid)
    for _ in range(trials):
        if not unbeaten:
            break
        model = LinearModel(graph, rng)
        variances = {one: model.variance(x, y, one) for one in valid}
        least = min(variances.values()) * (1 + 1e-8)
        unbeaten = {one for one in unbeaten if variances[one] <= least}
    return unbeaten
