"""Example 3.18: sufficiency, as transitional independence and for a statistical operation.

In three tosses of a coin, the number of heads is sufficient for its bias and the first toss is not.
"""

from fractions import Fraction
from pathlib import Path

from matplotlib.figure import Figure

import markovcat as mc
from markovcat.proofs import rivals

Theta, X, S = mc.Ty("θ"), mc.Ty("X"), mc.Ty("S")
toss = mc.Kernel("toss", Theta, X)
tosses = mc.copy(Theta, 3) >> toss @ toss @ toss
heads = mc.Kernel("heads", X**3, S, deterministic=True)
first = mc.Kernel("first", X**3, S, deterministic=True)

biases = [Fraction(1, 5), Fraction(1, 2), Fraction(9, 10)]
exact = mc.Finite(
    {"θ": biases, "X": 2, "S": 4},
    {
        toss: [[1 - bias, bias] for bias in biases],
        heads: mc.tabulate(lambda *x: sum(x), [2] * 3, 4),
        first: mc.tabulate(lambda *x: x[0], [2] * 3, 4),
    },
    exact=True,
)

figure = Figure(figsize=(7.5, 3.2), layout="constrained")
verdicts = {}
for axes, statistic in zip(figure.subplots(1, 2, sharey=True), (heads, first)):
    joint = tosses >> mc.copy(X**3) >> X**3 @ statistic
    transitional = mc.sufficient(tosses, statistic, exact)
    dawid = rivals.for_operation(joint, [0, 1, 2], "θ", "S", backend=exact)
    verdicts[statistic.name] = bool(transitional), bool(dawid)
    print(statistic.name, transitional, dawid, sep="\n  ")

    rows = exact(joint.conditional([0, 1, 2], given="S")).array[1].reshape(len(biases), 8)
    for i, (bias, row) in enumerate(zip(biases, rows)):
        axes.bar(
            [x + (i - 1) * 0.27 for x in range(8)], row.astype(float), 0.27, label=f"θ = {bias}"
        )
    axes.set_xticks(range(8), [f"{x:03b}" for x in range(8)])
    axes.set_title(f"The tosses, given {statistic.name} = 1")
figure.axes[0].legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
print("Minimal sufficient statistic:", mc.minimal_sufficient(tosses, exact).classes)
