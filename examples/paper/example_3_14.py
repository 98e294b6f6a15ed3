"""Example 3.14: a null set for each x_B, but no null set that serves them all.

Floats cannot show a null set, so this is a finite analogue in exact fractions, on grids of n
points. For each x_B the kernels differ on a set of mass 1/n, which vanishes as the grid is refined.
The union of these sets has mass 1 on every grid.
"""

from fractions import Fraction
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import markovcat as mc

C, Bit = mc.Ty("C"), mc.Ty("Bit")
uniform = mc.Kernel("μ", mc.Ty(), C)
differ = mc.Kernel("K1", C @ C, Bit, deterministic=True)  # K2 is always 0

sizes, each, union = [2, 4, 8, 16, 32], [], []
for n in sizes:
    kernels = {
        uniform: [Fraction(1, n)] * n,
        differ: mc.tabulate(lambda c, b: int(c == b), [n, n], 2),
    }
    exact = mc.Finite({"C": n, "Bit": 2}, kernels, exact=True)
    each.append(max(exact(uniform @ C >> differ).array[:, 1]))
    union.append(exact(uniform >> mc.copy(C) >> differ)[1])  # x_B is chosen to be x_C
    print(f"n = {n:2}: mass {each[-1]} for the worst single x_B, and {union[-1]} for all of them")

figure = Figure(figsize=(7.5, 3.2), layout="constrained")
left, right = figure.subplots(1, 2)
left.imshow(
    exact.array(differ)[..., 1].astype(float), cmap="Greys", origin="lower", extent=(0, 1, 0, 1)
)
left.set(title="Where K1 and K2 differ", xlabel="$x_B$", ylabel="$x_C$")
right.plot(sizes, np.array(union, float), "o-", label="for some $x_B$")
right.plot(sizes, np.array(each, float), "o-", label="for a fixed $x_B$")
right.set(title="Mass of the exceptional $x_C$", xlabel="points of the grid", ylim=(0, 1.1))
right.legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
