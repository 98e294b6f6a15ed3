"""Section 3.5: transitional independence is not symmetric.

C causes A and B, and each has a soft intervention. Given C and I_A, a kernel makes A whatever B
is. None makes B, which also reads I_B. The graphs are reconstructed from the text of Figure 6.
"""

from pathlib import Path

from matplotlib.figure import Figure

import markovcat as mc
from markovcat.proofs import rivals

GIVEN = ["C", "I_A"]

base = mc.CausalModel("C -> A; C -> B").with_mechanisms(
    {"C": [0.5, 0.5], "A": [[0.7, 0.3], [0.1, 0.9]], "B": [[0.4, 0.6], [0.8, 0.2]]}
)
model, without_i_b = base.soft(["A", "B", "C"]), base.soft(["A", "C"])
forward = mc.independent(model.diagram, "A", "B", GIVEN, model.backend)
backward = mc.independent(model.diagram, "B", "A", GIVEN, model.backend)
symmetrised = rivals.either_way(model.diagram, "B", "A", GIVEN, backend=model.backend)
restored = mc.independent(without_i_b.diagram, "B", "A", GIVEN, model.backend)
print(forward, backward, symmetrised, f"Without I_B: {restored}", sep="\n")

figure = Figure(figsize=(7.5, 3.2), layout="constrained")
regimes = ["⋆", 0, 1]
for axes, name in zip(figure.subplots(1, 2, sharey=True), "AB"):
    for c in (0, 1):
        settings = [{"I_A": "⋆", "I_B": regime, "I_C": "⋆"} for regime in regimes]
        chances = [model.query(name, do=do, given={"C": c})[1] for do in settings]
        bars = axes.bar([i + (c - 0.5) * 0.35 for i in range(3)], chances, 0.35, label=f"C = {c}")
        axes.bar_label(bars)
    axes.set_xticks(range(3), ["B left alone", "B set to 0", "B set to 1"])
    axes.set(title=f"P({name} = 1 | C), with A left alone", ylim=(0, 1.25))
figure.axes[0].legend(frameon=False, ncols=2, loc="upper left")
figure.savefig(Path(__file__).with_suffix(".png"))
