"""How often the test of independence rejects, where it should not and where it should.

Run as `python -m benchmarks.studies.independence_calibration [repeats rows]`.
"""

import sys

import numpy as np

from markovcat.proofs.significance import independence_test


def scenarios(rng, n):
    """Each is (whether independence holds, x, y, the conditions)."""
    z, (a, b) = rng.normal(size=(5, n)), rng.normal(size=(2, n))
    coin, other = rng.integers(2, size=(2, n))
    level = rng.integers(n // 10, size=n)
    chance = rng.random(n // 10)[level]
    logistic = 1 / (1 + np.exp(-2 * z[0]))
    return {
        "heavy tails, no condition": (True, a / z[0], b / z[1], []),
        "coins, in strata of ten": (True, rng.random(n) < chance, rng.random(n) < chance, [level]),
        "rare states": (True, rng.random(n) < 0.01, rng.random(n) < 0.01, [coin]),
        "coins, one numeric cause": (
            True,
            rng.random(n) < logistic,
            rng.random(n) < logistic,
            z[:1],
        ),
        "one wavy cause": (True, np.sin(4 * z[0]) + a / 5, np.sin(4 * z[0]) + b / 5, z[:1]),
        "functions of the condition": (True, np.sin(3 * z[0]), np.exp(z[0]), z[:1]),
        "two causes of the spread": (True, a * z[0] * z[1], b * z[0] * z[1], z[:2]),
        "five linear causes": (True, z.sum(axis=0) + a, z.sum(axis=0) + b, z),
        "five causes, through tanh": (
            True,
            np.tanh(z.sum(axis=0)) + a / 2,
            np.tanh(z.sum(axis=0)) + b / 2,
            z,
        ),
        "three causes, multiplied": (True, z[:3].prod(axis=0) + a, z[:3].prod(axis=0) + b, z[:3]),
        "partial correlation 0.2": (False, z[0] + a, z[0] + 0.2 * a + 0.98 * b, z[:1]),
        "a parabola": (False, a, a * a + 2 * b, []),
        "exclusive or": (False, coin, coin ^ other, [other]),
        "a collider": (False, a, b, [a + b + z[0]]),
    }


def rejections(repeats, n, levels=(0.05, 0.01)):
    """For each scenario, whether it is independent and the share of rejections at each level."""
    p_values = {}
    for seed in range(repeats):
        for name, (holds, x, y, z) in scenarios(np.random.default_rng(seed), n).items():
            p_value = independence_test([x], [y], z, seed=repeats + seed).p_value
            p_values.setdefault((name, holds), []).append(p_value)
    return {key: np.less.outer(found, levels).mean(axis=0) for key, found in p_values.items()}


if __name__ == "__main__":
    repeats, rows = map(int, sys.argv[1:] or (500, 2000))
    for (name, holds), shares in rejections(repeats, rows).items():
        print(
            f"{name:32} {'independent' if holds else 'dependent':12}", *(f"{s:.3f}" for s in shares)
        )
