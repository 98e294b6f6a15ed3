"""Example 2.2: an identified effect need not equal its formula at every point.

The mechanism of B treats rational A apart. Every float is rational, so floats cannot show that.
This script uses exact inputs: a Fraction is a rational number, and a float that was drawn stands
for an irrational one, as almost every draw is.
"""

from fractions import Fraction
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import markovcat as mc


def b_given_a(rng, n, a):
    rational = a.dtype == object  # an array of Fractions
    return a.astype(float) if rational else rng.uniform(0, a)


model = mc.CausalModel("A -> B").with_mechanisms({"A": stats.uniform(), "B": b_given_a})
effect = model.identify("B", do="A")
report = effect.discharge(model)
print(effect, report, sep="\n")

observed = model.query(["A", "B"]).sample(200_000, seed=0)
near_half = observed.where(lambda a, b: abs(a - 0.5) < 0.005)
at_half = model.query("B", do={"A": Fraction(1, 2)}).sample(1000, seed=0)
print("Mean of B where A is seen near 1/2:", near_half.mean("B"))
print("Mean of B where A is set to 1/2:   ", at_half.mean("B"))

figure = Figure(figsize=(5.5, 3.2), layout="constrained")
axes = figure.subplots()
grid = np.linspace(0, 0.7, 701)
for draws, label in ((near_half, "A seen near 1/2"), (at_half, "A set to exactly 1/2")):
    axes.plot(grid, (draws["B"][:, None] <= grid).mean(axis=0), label=label)
axes.set(title="Example 2.2", xlabel="b", ylabel="P(B ≤ b)")
axes.legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
