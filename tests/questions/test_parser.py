import random

import pytest

from markovcat.errors import MarkovError
from markovcat.questions.laws import Law
from markovcat.questions.parser import is_question, parse_question, parse_term
from markovcat.questions.terms import Contrast, Term, Variable

V = Variable


@pytest.mark.parametrize(
    ("text", "outcome", "do", "given"),
    [
        ("P(Y)", {"Y": None}, {}, {}),
        (" p( A,B=1|do( X = a ,W),Z ) ", {"A": None, "B": "1"}, {"X": "a", "W": None}, {"Z": None}),
        ("P(Y | Z, do(X), do(W))", {"Y": None}, {"X": None, "W": None}, {"Z": None}),
        ("P(Y | Z ‖ do(X))", {"Y": None}, {"X": None}, {"Z": None}),
        ("P(A B | dose=>=7.5, do=<5)", {"A B": None}, {}, {"dose": ">=7.5", "do": "<5"}),
        ("""P("a (b)" | do('x,y'="(0, 5]"))""", {"a (b)": None}, {"x,y": "(0, 5]"}, {}),
        ("P(X' | größe=Asy/Patch)", {"X'": None}, {}, {"größe": "Asy/Patch"}),
        ("P(Y=-1 | age=[0-5])", {"Y": "-1"}, {}, {"age": "[0-5]"}),
    ],
)
def test_plain_terms(text, outcome, do, given):
    parts = (tuple(V(*item) for item in part.items()) for part in (outcome, do, given))
    assert parse_term(text) == Term(*parts)


def test_counterfactuals_nest():
    inner = V("M", settings=(V("X", "0"),))
    outer = V("Y", settings=(V("X", "1"), V("M", inner)))
    assert parse_term("E(Y[X=1, M=M[X=0]])") == Term((outer,), mean=True)
    assert parse_term("E[Y[X=1, M=M[X=0]]]") == Term((outer,), mean=True)
    assert parse_term("P(Y[M=M])").outcome[0].settings == (V("M", V("M")),)
    assert parse_term("P(Y[X=0]=1 | Y=0)") == Term(
        (V("Y", "1", (V("X", "0"),)),), (), (V("Y", "0"),)
    )


def test_contrasts():
    first, second = parse_term("P(Y=1 | do(X=1))"), parse_term("P(Y=1 | do(X=0))")
    assert parse_question(f"{first}/{second}") == Contrast(first, "/", second)
    with pytest.raises(MarkovError, match="is a contrast"):
        parse_term(f"{first} - {second}")


def test_a_real_name_wins_over_the_syntax():
    known = {"Y", "Y[1]", "X*", "do(Z)", "P(A)"}
    assert parse_term("P(Y[1] | X*, do(Z))", known) == Term((V("Y[1]"),), (), (V("X*"), V("do(Z)")))
    assert parse_term("P(Y[1] | X*)") == Term((V("Y", None, (V("1"),)),), (), (V("X", proxy=True),))
    assert is_question("P(B)", known) and not is_question("P(A)", known) and not is_question("P")


def test_what_is_printed_reads_back():
    pick = random.Random(0)

    def word():
        return "".join(pick.choices("ab ,|()[]=*-'", k=pick.randint(1, 4)))

    for _ in range(2000):
        setting = V(word(), pick.choice([None, word(), V("m", settings=(V("x", word()),))]))
        outcome = V("y" + word(), pick.choice([None, word()]), (setting,))
        term = Term((outcome,), (V("z" + word(), word()),), population=pick.choice([None, "a b"]))
        if setting.value != setting.name:
            assert parse_term(str(term)) == term


@pytest.mark.parametrize(
    "text",
    ["", "Y | X", "P()", "P(Y |)", "P(Y | do())", "P(Y | do(X)", "P(Y=)", "P(Y) Z", 'P("Y)',
     "P(Y[])", "P(Y[X=0)", "P(Y) -", "P(A) - P(B) - P(C)"],
)  # fmt: skip
def test_malformed_questions(text):
    with pytest.raises(MarkovError, match=r"Cannot read .*: expected"):
        parse_question(text)


def test_a_name_has_one_role_in_a_world():
    with pytest.raises(MarkovError, match="'X' appears twice"):
        parse_question("P(Y | do(X=1), X=0)")
    with pytest.raises(MarkovError, match="nest at most"):
        parse_question("P(" + "Y[Y=" * 2000 + ")")


def test_laws():
    text = "P[trial](Y*, R | do(X), Z, S=1)"
    law = Law.of(parse_term(text))
    assert law == Law(("Y", "R"), ("X",), ("Z",), (("S", "1"),), ("Y",), "trial")
    assert str(law) == text
    for wrong in "E(Y)", "P(Y[X=0])", "P(Y=1)", "P(Y | X*)":
        with pytest.raises(MarkovError, match="law"):
            Law.of(parse_term(wrong))


def test_the_bars_of_a_pdf():
    assert parse_term("P(lung ∣ smoke ∥ do(X=1))") == parse_term("P(lung | smoke, do(X=1))")
    odd = Term((Variable("a∣b", "c∥d"),))
    assert parse_term(str(odd)) == odd


@pytest.mark.parametrize(
    "text", ["P(Y>5 | X)", "P(Y | X != yes)", "P(Y >= 5)", "P(Y | do(X≤1))", "E(Y[X<1])"]
)
def test_a_comparison_is_refused_with_the_remedy(text):
    with pytest.raises(MarkovError, match=r"compares '[XY]', but a question has only '='"):
        parse_term(text, {"X", "Y"})


def test_a_subscript_is_refused_with_the_remedy_unless_it_is_part_of_a_name():
    with pytest.raises(MarkovError, match=r"subscript on 'Y'.*Y\[X=1\]"):
        parse_term("P(Y_{X=1} | X=0)", {"X", "Y"})
    assert parse_term("P('Y_{t}' | Y_{t=0})", {"Y", "Y_{t}", "Y_{t=0}"}).given == (V("Y_{t=0}"),)


def test_a_name_or_a_state_may_look_like_a_comparison():
    term = parse_term("P(Y>5 | Y=>5)", {"Y", "Y>5"})
    assert term == Term((Variable("Y>5"),), given=(Variable("Y", ">5"),))
