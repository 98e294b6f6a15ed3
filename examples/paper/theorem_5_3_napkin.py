"""Theorem 5.3 on a linear Gaussian napkin, where every conditional is exact.

The formula, evaluated on the observed law alone, is the intervention at every x. Without noise of
its own in Z the model is not positive, and the value is refused.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import markovcat as mc
from markovcat.backends.regularity import has_positive_density

graph = mc.CausalModel("W -> Z -> X -> Y; U -> W; U -> X; V -> W; V -> Y", latent=["U", "V"])
mechanisms = {
    "U": mc.Normal(cov=1),
    "V": mc.Normal(cov=4),
    "W": mc.Normal([1, 1], 0, 0.25),
    "Z": mc.Normal(1, 0, 1),
    "X": mc.Normal([0.5, 1], 0, 0.25),
    "Y": mc.Normal([0.5, -1], 1, 0.25),
}
model = graph.with_mechanisms(mechanisms)
effect = model.identify("Y", do="X")
report = effect.positive_and_continuous().discharge(model)
print(effect, report, sep="\n")
print("Condition 4.1", has_positive_density(model.diagram, model.backend))

laws = {
    "intervention": model.query("Y", do="X"),
    "formula": effect.evaluate(model),
    "conditioning": model.query("Y", given="X"),
}
try:
    effect.evaluate(graph.with_mechanisms(mechanisms | {"Z": mc.Normal(1)}))
except mc.PositivityError as error:
    refusal = str(error)
    print(refusal)

figure = Figure(figsize=(5.5, 3.2), layout="constrained")
axes = figure.subplots()
xs = np.array([-3, 3])
for (name, law), style in zip(laws.items(), ({"linewidth": 6, "alpha": 0.3}, {}, {})):
    print(f"By {name}: {law}")
    axes.plot(xs, [law.at(x).mean.item() for x in xs], label=name, **style)
axes.set(title="A Gaussian napkin", xlabel="x", ylabel="mean of Y")
axes.legend(frameon=False, loc="upper center")
figure.savefig(Path(__file__).with_suffix(".png"))
