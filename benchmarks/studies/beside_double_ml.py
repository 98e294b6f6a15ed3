"""The learned family's coverage, and beside DoubleML its root mean square error and CPU time.

Run with `python -m benchmarks.studies.beside_double_ml [tuned|held-out|ihdp|size]...`.
"""

import resource
import sys
from functools import partial
from time import process_time

import numpy as np
import pandas as pd

import markovcat as mc
from benchmarks import double_ml
from benchmarks.harness import CORPUS
from benchmarks.studies import held_out_models, tuning_models


def ours(model, effect, data):
    """The estimate and its interval. A refusal counts as a miss."""
    try:
        found = model.estimate(effect, data)
    except mc.MarkovError:
        return np.nan, np.nan, np.nan
    return found.value, *found.interval


def timed(estimators, samples):
    """The results of each estimator on each sample, in turns, and its median milliseconds."""
    results = []
    for data in samples:
        for estimate in estimators:
            start = process_time()
            results.append([*estimate(data), 1000 * (process_time() - start)])
    table = np.reshape(results, (-1, len(estimators), 4))
    return table[..., :3], np.median(table[..., 3], axis=0)


def peers(model, kinds=double_ml.LEARNERS):
    """DoubleML's model is the back door, for a binary treatment."""
    options = dict(model.options)
    if model.graph or model.doses != (1, 0) or "weights" in options:
        return []
    return [partial(double_ml.estimate, kind=k, cluster=options.get("cluster")) for k in kinds]


def compare(models, samples, shared):
    """Coverage on so many samples, of which DoubleML gets the first `shared`."""
    print("| Model | Rows | Covered | Bias | Width | Error | Over the best | ms | Speed |")
    for model in models:
        own, truth = partial(ours, model, model.identified()), model.truth()
        both, times = timed([own, *peers(model)], map(model.data, range(shared)))
        rest = [own(model.data(seed)) for seed in range(shared, samples)]
        values, low, high = np.vstack([both[:, 0], rest]).T - truth
        answered = np.isfinite(both[..., 0]).all(axis=1)
        error, *others = np.sqrt(np.mean((both[answered, :, 0] - truth) ** 2, axis=0))
        cells = [model.name, f"{model.rows:,}", f"{np.mean((low <= 0) & (high >= 0)):.1%}"]
        cells += [f"{np.nanmean(values):+.3f}", f"{np.nanmedian(high - low):.3f}", f"{error:.3f}"]
        if others:
            cells += [f"{error / min(others):.2f}, {double_ml.LEARNERS[np.argmin(others)]}"]
            cells += [f"{times[0]:.0f}", f"{times[-1] / times[0]:.0f}×"]
        else:
            cells += ["", f"{times[0]:.0f}", ""]
        print("|", " | ".join(cells), "|", flush=True)


COVARIATES = [f"z{i}" for i in range(25)]


def published_sets():
    for path in sorted((CORPUS / "data" / "ihdp").glob("*.csv.gz")):
        yield pd.read_csv(path, names=["A", "Y", "other", "mu0", "mu1", *COVARIATES])


def simulated_sets():
    """New outcomes for the same children: exponential if untreated, and linear if treated."""
    frame = next(published_sets())
    z, treated = frame[COVARIATES].to_numpy(), frame.A.to_numpy() == 1
    z[:, 13] -= 1  # this indicator is coded 1 and 2
    for seed in range(1000, 1100):
        rng = np.random.default_rng(seed)
        slopes = rng.choice([0, 0.1, 0.2, 0.3, 0.4], 25, p=[0.6, 0.1, 0.1, 0.1, 0.1])
        mu0, mu1 = np.exp((z + 0.5) @ slopes), z @ slopes
        mu1 += 4 - (mu1 - mu0)[treated].mean()
        y = np.where(treated, mu1, mu0) + rng.normal(size=len(z))
        yield frame.assign(Y=y, mu0=mu0, mu1=mu1)


def ihdp():
    effect = mc.CausalModel(f"{{{' '.join(COVARIATES)}}} -> {{A Y}}; A -> Y").identify("Y", do="A")
    # On five sets, DoubleML's error depends much on its random folds.
    for sets, splits in (published_sets, 10), (simulated_sets, 1):
        errors, covered = [], 0
        for frame in sets():
            truth = (frame.mu1 - frame.mu0).mean()
            found = effect.difference(frame, {"A": 1}, {"A": 0}, family="learned")
            peers = [
                np.mean(
                    [abs(double_ml.estimate(frame, kind, seed=s)[0] - truth) for s in range(splits)]
                )
                for kind in double_ml.LEARNERS
            ]
            errors.append([abs(found.value - truth), *peers])
            covered += found.interval[0] < truth < found.interval[1]
        print(f"{sets.__name__}: {covered} of {len(errors)} covered. Mean absolute errors:")
        for name, column in zip(("ours", *double_ml.LEARNERS), np.transpose(errors)):
            gaps = column - np.array(errors)[:, 0]
            noise = gaps.std() / len(gaps) ** 0.5
            print(f"  {name} {column.mean():.3f}, less ours {gaps.mean():+.3f} ± {noise:.3f}")


def size():
    """Speed at 10,000 rows, and then single calls on more."""
    for model in filter(peers, held_out_models.MODELS):
        estimators = [partial(ours, model, model.identified()), *peers(model, ["boosted"])]
        _, (own, peer) = timed(estimators, (model.data(seed, 10_000) for seed in range(3)))
        print(f"{model.name}, 10,000 rows: {own:.0f} ms, {peer / own:.1f}×")
    for rows in (100_000, 1_000_000):
        for model in (tuning_models.MODELS[1], tuning_models.MODELS[38]):
            found, (time,) = timed(
                [partial(ours, model, model.identified())], [model.data(0, rows)]
            )
            errors, peak = found.ravel() - model.truth(), resource.getrusage(resource.RUSAGE_SELF)
            print(f"{model.name}, {rows:,} rows: off by {errors.round(4)}, {time:.0f} ms")
            print(f"  {peak.ru_maxrss / 1024:.0f} MiB so far")


PARTS = {
    "size": size,
    "tuned": partial(compare, tuning_models.MODELS, 200, 40),
    "held-out": partial(compare, held_out_models.MODELS, 500, 100),
    "ihdp": ihdp,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
