import json
import re

import pytest

import markovcat as mc
from markovcat.cli import main
from markovcat.cli.arguments import as_flag
from markovcat.keywords import keyword, spelt_by


@pytest.mark.parametrize(
    ("name", "value", "in_python", "in_shell"),
    [
        ("weight_kind", "survey", 'weight_kind="survey"', "--weight-kind survey"),
        ("weights", False, "weights=False", "--unweighted"),
        ("weights", "cost $", 'weights="cost $"', "--weights 'cost $'"),
        ("categorical", None, "categorical=", "--categorical"),
        ("missing", ["n/a", ""], "missing=['n/a', '']", "--missing n/a --missing ''"),
        ("states", {"X": [...]}, "states={'X': [...]}", "--states X=..."),
        ("outcome", {"Y": "no"}, "outcome={'Y': 'no'}", "Y=no as the question's outcome"),
    ],
)
def test_an_option_is_spelt_as_its_reader_types_it(name, value, in_python, in_shell):
    with spelt_by(as_flag):
        assert keyword(name, value) == in_shell
    assert keyword(name, value) == in_python


def test_one_error_names_the_flag_or_the_keyword(tmp_path, capsys):
    path = tmp_path / "doses.csv"
    path.write_text("X,Y\n" + "".join(f"{i % 2},{i / 7}\n" for i in range(200)))
    assert main(["identify", "X -> Y", "P(Y | do(X))", "--data", str(path)]) == 2
    assert "--family gaussian" in capsys.readouterr().err
    with pytest.raises(mc.MarkovError, match='family="gaussian"'):
        mc.CausalModel("X -> Y").identify("Y", do="X").estimate(path)


CONFOUNDED, ADJUSTED = "X -> Y; X <-> Y", "Z -> X -> Y; Z -> Y"
EFFECT, CONTRAST = "P(Y | do(X))", "E(Y | do(X=1)) - E(Y | do(X=0))"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["estimate", CONFOUNDED, CONTRAST, "--data", "d.csv"], "'markovcat bounds'"),
        (["estimate", ADJUSTED, CONTRAST, "--data", "d.csv", "--sensitivity"], "only known to lie"),
        (["identify", ADJUSTED, "E(Y | do(X=1))", "--data", "d.csv"], "only known to lie"),
        (
            ["identify", f"Z; {CONFOUNDED}", EFFECT, "--experiment=Z", "--no-observation"],
            "--no-obs",
        ),
        (["adjust", "X -> Y -> S; S [selected]", EFFECT], "remove the mark"),
        (["query", "n.bif", "E(Y | X=1)"], "not determined"),
    ],
)
def test_a_refusal_names_nothing_that_only_python_has(words, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ["0,0,0", "0,0,1", "1,0,0", "1,0,1", "1,1,0", "1,1,1"]  # nobody with Z=0 is treated
    (tmp_path / "d.csv").write_text("\n".join(["Z,X,Y", *rows * 10]))
    tables = {"X": [1, 0], "Y": [[0.5, 0.5], [0.5, 0.5]]}
    mc.write(mc.CausalModel("X -> Y").with_mechanisms(tables), "n.bif")
    main(words)
    printed = "".join(capsys.readouterr())
    assert said in printed
    assert not re.search(r"\.[a-z_]{4,}", printed)


def test_a_name_that_looks_like_a_keyword_is_left_alone(capsys):
    assert main(["separated", "A -> B", "A", "B", "--hide", "see weights=False"]) == 2
    assert "see weights=False" in capsys.readouterr().err


def test_the_assumption_about_gaps_is_printed_once(tmp_path, capsys):
    path = tmp_path / "gaps.csv"
    path.write_text("X,Y\n" + "0,0\n0,1\n0,\n1,1\n1,0\n1,\n" * 10)
    words = ["estimate", "X -> Y", CONTRAST, "--data", str(path)]
    assert main(words) == 0
    assert capsys.readouterr().out.count("Y ⊥ gaps in Y | X") == 1
    main([*words, "--json"])
    assert json.loads(capsys.readouterr().out)["assumptions"][-1].endswith("Y ⊥ gaps in Y | X")


def test_a_variable_without_a_column_may_be_latent():
    data, model = {"X": [0, 1], "Y": [0, 1]}, mc.CausalModel(ADJUSTED)
    with pytest.raises(mc.MarkovError, match=r"Unknown column 'Z'.*mark it \[latent\]"):
        model.estimate(CONTRAST, data)
    for option in ("weights", "cluster"):
        with pytest.raises(mc.MarkovError, match=r"Unknown column 'W'.*'Z'\.$"):
            model.estimate(CONTRAST, data | {"Z": [0, 0]}, **{option: "W"})


@pytest.mark.parametrize("value", [0.3, "1/2", {"no": 0.7, "yes": 0.3}])
def test_a_mechanism_that_is_nearly_a_table_is_not_taken_for_a_sampler(value):
    with pytest.raises(mc.MarkovError, match=r"mechanism of 'X' is a .* \[0.7, 0.3\]"):
        mc.CausalModel("X -> Y").with_mechanisms({"X": value, "Y": [[1, 0], [0, 1]]})
