"""The trusted rules, and the replay of certificates.

There is one judgement: `lhs = rhs` under some assumptions. It means that the equation holds in
every Markov category, for every value of the generators and every version of the conditionals
that satisfy the assumptions. `f =_p g`, equality almost surely, abbreviates
`after(f, p) = after(g, p)`, where `p` makes every wire that `f` and `g` read and all are kept.

Wirings are normal forms, so the axioms of copy, discard and swap need no rules. Nothing here knows
about graphs, separation or interventions. Python cannot seal a class, so the authority is
`replay`, which starts from plain data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from markovcat.errors import MarkovError, ProofError
from markovcat.wiring.assumptions import (
    KINDS,
    Assumption,
    Complete,
    Conditionals,
    Continuous,
    Dominated,
    FullSupport,
    Hypothesis,
)
from markovcat.wiring.calculus import after, beside, composite, copy_law, disintegrated
from markovcat.wiring.core import Box, Types, Wiring, type_text
from markovcat.wiring.serialisation import Decoder, Restore, earlier, expect
from markovcat.wiring.substitution import Budget, Substitution, replace_boxes

FORMAT, VERSION = "markovcat-proof", 1
FREE_BOXES = 200_000  # what a replay may build beyond what the size of its certificate earns


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Theorem:
    """`lhs = rhs` under `assumptions`, with the rule, premises and arguments that gave it."""

    lhs: Wiring
    rhs: Wiring
    assumptions: Mapping[Assumption, None]
    rule: str
    premises: tuple[Theorem, ...]
    arguments: Mapping[str, Any]

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("Only the rules of markovcat.checker make theorems.")


def _conclude(
    rule: str,
    lhs: Wiring,
    rhs: Wiring,
    premises: tuple[Theorem, ...] = (),
    assuming: Iterable[Assumption] = (),
    inherited: tuple[Theorem, ...] | None = None,
    **arguments: Any,
) -> Theorem:
    """Every rule ends here. Assumptions accumulate from `inherited`, by default the premises."""
    _require(
        (lhs.dom, lhs.cod) == (rhs.dom, rhs.cod),
        rule,
        lambda: f"one side is {_signature(lhs)} and the other is {_signature(rhs)}",
    )
    assumptions: dict[Assumption, None] = {}
    for premise in premises if inherited is None else inherited:
        assumptions.update(premise.assumptions)
    for new in assuming:
        if not (isinstance(new, Hypothesis | Dominated) and new.wirings[0] == new.wirings[1]):
            assumptions[new] = None
    theorem = object.__new__(Theorem)
    vars(theorem).update(lhs=lhs, rhs=rhs, assumptions=assumptions)
    vars(theorem).update(rule=rule, premises=premises, arguments=arguments)
    return theorem


def _require(condition: bool, rule: str, fault: str | Callable[[], str]) -> None:
    if not condition:
        raise ProofError(f"{rule} does not apply: {fault if isinstance(fault, str) else fault()}.")


def _signature(diagram: Wiring | Box) -> str:
    return f"{type_text(diagram.dom)} -> {type_text(diagram.cod)}"


def _almost_surely(rule: str, f: Wiring, g: Wiring, p: Wiring) -> tuple[Wiring, Wiring]:
    _require(f.dom == g.dom == p.cod, rule, "p must make exactly the wires that f and g read")
    return after(f, p), after(g, p)


def _names(f: Wiring) -> list[Box]:
    """The occurrences that only name a diagram, and so equal it by SPLIT."""
    return [box for box, _, _ in f.nodes if box.kind == "conditional" and not box.given]


def _unnamed(f: Wiring) -> Wiring:
    sources = {box: box.source for box in _names(f) if box.source}
    return replace_boxes(f, sources) if sources else f


def reflexivity(f: Wiring) -> Theorem:
    """EQ: `f = f`, which covers all that the axioms of a Markov category give."""
    return _conclude("EQ", f, f, f=f)


def symmetry(premise: Theorem) -> Theorem:
    """EQ: from `f = g`, `g = f`."""
    return _conclude("EQ-SYM", premise.rhs, premise.lhs, (premise,))


def transitivity(first: Theorem, second: Theorem) -> Theorem:
    """EQ: from `f = g` and `g = h`, `f = h`."""
    _require(first.rhs == second.lhs, "EQ-TRANS", "the second equation starts at another diagram")
    return _conclude("EQ-TRANS", first.lhs, second.rhs, (first, second))


def plug(premise: Theorem, context: Wiring) -> Theorem:
    """PLUG: from `f = g`, `C[f] = C[g]`.

    The context is a wiring, so it is acyclic and cannot reach a wire inside its hole.
    """
    holes = [node.box for node in context.nodes if node.box.kind == "hole"]
    _require(len(holes) <= 1, "PLUG", "a context has one hole")
    for hole in holes:
        _require(not hole.deterministic, "PLUG", "a hole cannot be deterministic")
        fits = (hole.dom, hole.cod) == (premise.lhs.dom, premise.lhs.cod)
        _require(fits, "PLUG", "the equation does not have the type of the hole")
    lhs = replace_boxes(context, dict.fromkeys(holes, premise.lhs))
    rhs = replace_boxes(context, dict.fromkeys(holes, premise.rhs))
    return _conclude("PLUG", lhs, rhs, (premise,), context=context)


def split(f: Wiring, given: int) -> Theorem:
    """SPLIT: `f = c ⊗ m`, for `m` the marginal on the last `given` outputs and `c` a conditional.

    With nothing given, this names `f` and assumes nothing.
    """
    rhs = disintegrated(Box.defined(f, given))
    return _conclude("SPLIT", f, rhs, (), [Conditionals()] if given else [], f=f, given=given)


def transfer(
    premise: Theorem, f: Wiring, g: Wiring, p: Wiring, q: Wiring, k: Wiring | None = None
) -> Theorem:
    """TRANSFER: from `f =_p g`, `f =_q g`, assuming `q ≪ p`.

    `q` may have further outputs, which `f` and `g` do not read. They follow from the conditional
    of `q` given the others, so only its marginal must be dominated. `f` and `g` may first read
    parameters, which then run beside `p` and `q`. Domination holds at each input, so the
    parameters and the inputs may be drawn from any kernel `k`.
    """
    parameters = f.dom[: max(0, len(f.dom) - len(p.cod))]
    _require(not k or k.cod == parameters + p.dom, "TRANSFER", "k must make the inputs of p")

    def in_context(measure: Wiring) -> Wiring:
        return composite(beside(parameters, measure), k) if k else beside(parameters, measure)

    stated = (premise.lhs, premise.rhs) == _almost_surely("TRANSFER", f, g, in_context(p))
    _require(stated, "TRANSFER", "the premise is not the equality of f and g almost surely for p")
    width = len(p.cod)
    _require((q.dom, q.cod[:width]) == (p.dom, p.cod), "TRANSFER", "q must have the type of p")
    marginal = q.keep(range(width))
    assuming: list[Assumption] = (
        [] if _unnamed(marginal) == _unnamed(p) else [Dominated(marginal, p)]
    )
    assuming += [Conditionals()] if len(q.cod) > width else []
    lhs, rhs = (after(kernel, in_context(q)) for kernel in (f, g))
    arguments: dict[str, Any] = {"f": f, "g": g, "p": p, "q": q} | ({"k": k} if k else {})
    return _conclude("TRANSFER", lhs, rhs, (premise,), assuming, **arguments)


def continuity(premise: Theorem, t: Wiring, nu: Wiring) -> Theorem:
    """CONT: from `t ⊗ ν = j`, `t` is the continuous version of the conditional of `j`.

    It assumes that `t` is continuous and that `ν` has full support, which make that version unique.
    """
    _require(not nu.dom and nu.cod == t.dom, "CONT", "ν must be a state on the inputs of t")
    _require(premise.lhs == after(t, nu), "CONT", "the left side of the premise is not t ⊗ ν")
    version = Box.defined(premise.rhs, len(nu.cod), "continuous")
    assuming = [Continuous(t), FullSupport(nu)]
    return _conclude("CONT", t, version.wiring, (premise,), assuming, t=t, nu=nu)


def determinism(f: Wiring) -> Theorem:
    """DET: a diagram of boxes that are declared deterministic commutes with copy."""
    once, twice = copy_law(f)
    _require(once == twice, "DET", "the diagram has a box that is not declared deterministic")
    return _conclude("DET", once, twice, f=f)


def hypothesis(lhs: Wiring, rhs: Wiring) -> Theorem:
    """HYPOTHESIS: any equation, assuming itself."""
    return _conclude("HYPOTHESIS", lhs, rhs, (), [Hypothesis(lhs, rhs)], f=lhs, g=rhs)


def instantiate(
    lemma: Theorem,
    *proofs: Theorem,
    boxes: Mapping[Box, Wiring],
    types: Mapping[str, Types],
    budget: Budget | None = None,
) -> Theorem:
    """INSTANTIATE: substitute throughout a lemma, its definitions and its assumptions.

    `proofs` discharge the hypotheses that they state, and may show that the image of a
    deterministic box commutes with copy.
    """
    substitute = Substitution(boxes, types, budget)
    proved = {pair for p in proofs for pair in ((p.lhs, p.rhs), (p.rhs, p.lhs))}
    for box, image in boxes.items():
        _require(box.source is None, "INSTANTIATE", "a defined box follows its definition")
        expected = (substitute.types(box.dom), substitute.types(box.cod))
        fault = f"{box.name!r} is {_signature(box)}, but its image is {_signature(image)}"
        _require((image.dom, image.cod) == expected, "INSTANTIATE", fault)
        if box.deterministic:
            once, twice = copy_law(image)
            fault = f"{box.name!r} is deterministic, and its image is not proved to be"
            _require(once == twice or (once, twice) in proved, "INSTANTIATE", fault)
    images = [type(old)(*map(substitute, old.wirings)) for old in lemma.assumptions]
    left = [new for new in images if not (isinstance(new, Hypothesis) and new.wirings in proved)]
    lhs, rhs = substitute(lemma.lhs), substitute(lemma.rhs)
    arguments = {"boxes": dict(boxes), "types": dict(types)}
    return _conclude("INSTANTIATE", lhs, rhs, (lemma, *proofs), left, proofs, **arguments)


def completeness(premise: Theorem, f: Wiring, g: Wiring, p: Wiring) -> Theorem:
    """COMPLETE: from `f ∘ p = g ∘ p`, `f =_p g`, assuming that `p` is complete."""
    lhs, rhs = _almost_surely("COMPLETE", f, g, p)
    composites = lhs.keep(range(len(f.cod))), rhs.keep(range(len(g.cod)))
    stated = (premise.lhs, premise.rhs) == composites
    _require(stated, "COMPLETE", "the premise is not f ∘ p = g ∘ p")
    return _conclude("COMPLETE", lhs, rhs, (premise,), [Complete(p)], f=f, g=g, p=p)


# Each rule with the number of its premises and the diagrams that follow them.
_RULES: dict[str, tuple[Callable[..., Theorem], int, tuple[str, ...]]] = {
    "EQ": (reflexivity, 0, ("f",)),
    "EQ-SYM": (symmetry, 1, ()),
    "EQ-TRANS": (transitivity, 2, ()),
    "PLUG": (plug, 1, ("context",)),
    "TRANSFER": (transfer, 1, ("f", "g", "p", "q")),
    "CONT": (continuity, 1, ("t", "nu")),
    "DET": (determinism, 0, ("f",)),
    "HYPOTHESIS": (hypothesis, 0, ("f", "g")),
    "COMPLETE": (completeness, 1, ("f", "g", "p")),
}


def _apply(step: dict[str, Any], done: list[Theorem], table: Decoder, budget: Budget) -> Theorem:
    def diagram(position: object) -> Wiring:
        wiring = table.wiring(position)
        budget.charge(wiring, *(box.source for box in _names(wiring) if box.source))
        return wiring

    name = expect(step["rule"], str, "A rule")
    premises = [earlier(done, i, Theorem) for i in expect(step["premises"], list, "The premises")]
    # All work is paid for before it is done, so a small file cannot keep the checker busy.
    budget.earn(1 + len(premises))
    for premise in premises:
        budget.charge(premise.lhs, premise.rhs)
        budget.spend(0, len(premise.assumptions))
    if name == "SPLIT" and not premises:
        return split(diagram(step["f"]), expect(step["given"], int, "A count"))
    if name == "INSTANTIATE" and premises:
        boxes = {table.box(box): diagram(image) for box, image in step["boxes"]}
        types = {old: table.names(new) for old, new in expect(step["types"], dict, "Types").items()}
        return instantiate(*premises, boxes=boxes, types=types, budget=budget)
    if name not in _RULES or len(premises) != _RULES[name][1]:
        raise ProofError(f"There is no rule {name[:40]!r} with {len(premises)} premises.")
    rule, _, keys = _RULES[name]
    if name == "TRANSFER" and "k" in step:
        keys += ("k",)
    return rule(*premises, *(diagram(step[key]) for key in keys))


def replay(certificate: object, restore: Restore | None = None) -> list[Theorem]:
    """Run every step of a certificate, and return their theorems.

    The last theorem is the certificate's statement, under exactly the assumptions that it lists.
    """
    where = "its header"
    try:
        data = expect(certificate, dict, "A certificate")
        if data.get("format") != FORMAT:
            raise ProofError("This is not a markovcat proof.")
        if expect(data["version"], int, "The version") != VERSION:
            raise ProofError(f"Version {data['version']} needs another release of markovcat.")
        where, budget = "its definitions", Budget(FREE_BOXES)
        table = Decoder(data["definitions"], data["math"], budget, restore)
        done: list[Theorem] = []
        for step in expect(data["steps"], list, "The steps"):
            where = f"step {len(done)}"
            done.append(_apply(expect(step, dict, "A step"), done, table, budget))
        where, theorem = "its statement", earlier(done, len(done) - 1, Theorem)
        statement = data["statement"]
        if (theorem.lhs, theorem.rhs) != tuple(table.wiring(statement[k]) for k in ("lhs", "rhs")):
            raise ProofError("The steps prove another equation.")
        where = "its assumptions"
        listed = expect(data["assumptions"], list, "The assumptions")
        claimed = {KINDS[item["kind"]](*map(table.wiring, item["diagrams"])) for item in listed}
        if claimed != theorem.assumptions.keys():
            raise ProofError("They are not those on which the steps rest.")
    except MarkovError as error:
        raise ProofError(f"The certificate is refused at {where}. {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise ProofError(f"The certificate is malformed at {where}: {error!r}.") from error
    return done
