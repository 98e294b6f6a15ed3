"""A user's script type-checks with real types, and a type checker catches the usual slips."""

import inspect
import re
import subprocess
import sys

import pytest

import markovcat as mc
from tests.corpus import ROOT

SCRIPT = """
from collections.abc import Sequence
from typing import assert_type

import markovcat as mc
from markovcat.drawing import Figure
from markovcat.syntax.recording import Wire, NestedWires
from markovcat.wiring.core import Box, Wiring

data = {"X": [0, 0, 1, 1] * 10, "Y": [0, 1, 1, 1] * 10}
model = mc.CausalModel("X -> Y").with_mechanisms({"X": [0.5, 0.5], "Y": [[0.5, 0.5], [0, 1]]})
effect = model.identify("P(Y | do(X))")
assert_type(effect, mc.Effect[mc.CausalModel])
effects: list[mc.Effect] = [effect, effect.almost_surely(), *effect.factors]
bow = mc.CausalModel("X -> Y; X <-> Y").identify("P(Y | do(X))")
assert_type(bow.counterexample(), tuple[mc.CausalModel, mc.CausalModel])
assert_type(bow.bounds(data)[0, 1].witnesses(), tuple[mc.CausalModel, mc.CausalModel])
assert_type(effect.draw(theme="dark"), Figure)

assert_type(model.query("P(Y | X=1)"), mc.Result)
assert_type(model.evaluate(model.fix("X")), mc.Result)
assert_type(effect.evaluate(model), mc.Result)
assert_type(effect.estimate(data, level=0.9).diagnostics.notes, list[str])
assert_type(model.query("Y").plot(), Figure)

difference = effect.difference(data, {"X": 1}, {"X": 0}, seed=1)
assert_type(difference.value, float)
assert_type(difference.interval, tuple[float, float])

report = model.test(data, alpha=0.01)
assert_type([test.p_value for test in report.tests], list[float | None])

X, Y = mc.Ty("X"), mc.Ty("Y")
f = mc.Kernel("f", X, Y)
finite = mc.Finite({"X": 2, "Y": 2}, {f: [[1, 0], [0, 1]]})
assert_type(finite(f >> mc.copy(Y)), mc.Table)
assert_type(finite.posterior(f.wiring, {0: 1}, 0, {}), mc.Table)
gaussian = mc.Gaussian({"X": 1, "Y": 1}, {f: mc.Normal([[2]], [0], [[1]])})
assert_type(gaussian(f), mc.Normal)


class Depth(mc.Backend[int]):
    def load(self, box: Box, value: int) -> int:
        return value

    def contract(self, wiring: Wiring, kernels: Sequence[int]) -> int:
        return sum(kernels)


assert_type(Depth({}, {f: 1})(f), int | mc.Result)


@mc.program(X)
def twice(x: Wire) -> NestedWires:
    first, second = (f >> mc.copy(Y))(x)
    assert_type(first, Wire)
    return f(x), second


assert_type(mc.independent(f, "Y", "X").proof, mc.Proof | None)
assert_type(mc.independent(f, "Y", "X", backend=finite).holds, bool)

assert effect.proof is not None and model.backend is not None
discharged = effect.proof.discharge(model.backend)
assert_type(len(discharged.failing), int)
assert_type(discharged.holds, bool | None)
verdicts: list[mc.Verdict] = [effect, report, discharged, mc.prove(mc.Equation(f, f))]
"""

SLIPS = {
    "model.test(data, alfa=0.01)": "call-arg",
    "f(0.5)": "arg-type",
    "gaussian(f).rows()": "attr-defined",
    "bow.counterexample()[0].quary('Y')": "attr-defined",
    "model.test(data).consistant": "attr-defined",
    "model.draw(theme='sepia')": "arg-type",
    "model.query('Y').no_such_member": "attr-defined",
    "effect.estimate(data, family='normal')": "arg-type",
    "effect.difference(data, {'X': 1}, {'X': 0}, resample=100)": "call-arg",
    "effect.ratio(data, {'X': 1}, {'X': 0}, family='normal')": "arg-type",
    "model.bounds('E(Y | do(X=1))', data, weight='n')": "call-arg",
    "model.with_mechanisms({}, exakt=True)": "call-arg",
    "effect.evaluate(model).no_such_member": "attr-defined",
}


def test_the_script_runs():
    exec(SCRIPT, {})


def test_mypy_accepts_the_script_and_reports_each_slip(tmp_path):
    pytest.importorskip("mypy")
    script = tmp_path / "analysis.py"
    script.write_text(SCRIPT + "\n".join(SLIPS) + "\n")
    command = [sys.executable, "-m", "mypy", str(script)]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    lines = script.read_text().splitlines()
    errors = re.findall(r"analysis\.py:(\d+): error: .*\[([a-z-]+)\]$", printed, re.MULTILINE)
    assert {lines[int(number) - 1]: code for number, code in errors} == SLIPS, printed


@pytest.mark.parametrize(
    "method",
    [mc.Effect.ratio, mc.Effect.curve, mc.CausalModel.estimate, mc.CausalModel.complier_effect],
)
def test_shared_keywords_are_parameters_as_those_of_difference_are(method):
    written, own = (inspect.signature(f).parameters for f in (mc.Effect.difference, method))
    shared = (written.keys() & own.keys()) - {"outcome"}
    assert {"weights", "encoding", "level", "cluster"} <= shared
    assert all(own[name] == written[name] for name in shared)
    with pytest.raises(TypeError, match=f"{method.__name__}.* keyword argument 'weight'"):
        method(None, weight="n")


def test_the_public_modules_load_before_anything_has_imported_them():
    script = "import markovcat as mc; mc.separoid.assume; mc.library.chain_rule"
    subprocess.run([sys.executable, "-c", script], check=True)
