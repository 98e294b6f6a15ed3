"""New proofs from old: a lemma's instances, another measure, and completeness."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import ProofError
from markovcat.names import listing, unknown
from markovcat.notation import formulas
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.almost_sure import factors, last_factor, with_inputs
from markovcat.prover.derivations import Derivations
from markovcat.prover.premises import Fact, Premises, cite, passing_inputs
from markovcat.prover.search.equations import find_steps
from markovcat.prover.search.instances import Instance, generators_of
from markovcat.syntax import is_diagram, to_box, to_wiring
from markovcat.syntax.conversion import type_names
from markovcat.syntax.diagram import Diagram
from markovcat.wiring.core import Builder, Wiring, type_text

SIDE_BUDGET = 1_500  # rewrites for each hypothesis of a lemma


def instance_of(lemma: Theorem, instance: Instance, premises: Premises) -> Theorem:
    """The instance of a lemma, less the hypotheses that follow from `premises`."""
    goals = instance.obligations(lemma)
    found = (find_steps(*goal.wirings, premises, SIDE_BUDGET, Derivations()) for goal in goals)
    return instance.of(lemma, [rules.along(links) for links in found if links])


def given_instances(lemma: Theorem, where: Mapping[Any, Any] | None) -> list[Instance]:
    """The readings of `where`, whose keys are the lemma's boxes or names of boxes and types."""
    generators = generators_of(lemma)
    spaces = {space for box in generators for space in box.dom + box.cod} | {*lemma.lhs.dom}
    boxes, types = {}, {}
    for key, value in (where or {}).items():
        if isinstance(key, str) and key in spaces and not is_diagram(value):
            types[key] = type_names(value)
            continue
        named = [
            b for b in generators if (b.name == key if isinstance(key, str) else b == to_box(key))
        ]
        if not named:
            raise unknown("box", str(key), [box.name for box in generators], "in the lemma")
        boxes.update(dict.fromkeys(named, to_wiring(value)))
    instances = [Instance({}, types)]
    for box, image in boxes.items():
        instances = [longer for shorter in instances for longer in shorter.extended(box, image)]
        if not instances:
            raise ProofError(
                f"Type mismatch: the lemma's {box.name!r} is {type_text(box.dom)} -> "
                f"{type_text(box.cod)}, which no choice of types that suits its other boxes makes "
                f"{type_text(image.dom)} -> {type_text(image.cod)}."
            )
    return sorted(instances, key=lambda instance: instance.degeneracy)


def instantiate(
    lemma: Fact, where: Mapping[Any, Any] | None = None, using: Fact | Iterable[Fact] = ()
) -> Proof:
    """The lemma with diagrams for its boxes, by name. Types follow, or are given by name too.

    Hypotheses that follow from the facts `using` are discharged, and the others remain.
    """
    theorem, name = cite(lemma)
    first, *others = given_instances(theorem, where)
    if others and others[0].degeneracy == first.degeneracy:
        open_types = [
            space for space in first.types if first.types[space] != others[0].types[space]
        ]
        raise ProofError(
            f"The wires can be shared among the lemma's types {listing(open_types)} in several "
            f"ways. Give those types in `where`."
        )
    return Proof([(instance_of(theorem, first, Premises(using)), name)], name)


def transfer(equality: Fact, under: Diagram | Wiring) -> Proof:
    """From `f = g` almost surely for `p`, the same for `under`, assuming that `under ≪ p`."""
    (theorem, name), q = cite(equality), to_wiring(under)
    dom, width = theorem.lhs.dom, len(theorem.lhs.cod)
    p = theorem.lhs.keep(range(max(width - len(q.cod), 0), width))
    if q.dom != dom and all(p.input_labels.count(label) == 1 for label in q.input_labels):
        builder = Builder(dom, p.input_labels)
        reads = map(p.input_labels.index, q.input_labels)
        q = builder.finish(builder.inline(q, reads), q.output_labels)
    if (q.dom, q.cod) == (p.dom, p.cod):
        q, p = passing_inputs(q, p)
        passed = p.outputs[len(to_wiring(under).cod) :]
        premise = checker.plug(theorem, with_inputs(rules.hole(theorem).wiring, passed))
        f, g = last_factor(premise.lhs, p), last_factor(premise.rhs, p)
        if f and g:
            moved = rules.keep(checker.transfer(premise, f, g, p, q), range(width))
            return Proof([(moved, name)], f"{name}, under a dominated measure")
    raise ProofError(
        f"{formulas.equation(theorem.lhs, theorem.rhs)} is not an almost-sure equality for a "
        f"measure of type {type_text(q.dom)} -> {type_text(q.cod)}. Both sides must keep every "
        f"wire that the two kernels read, as mc.almost_surely(f, g, under=p) does."
    )


def by_completeness(equality: Fact, p: Diagram | Wiring) -> Proof:
    """From `p >> f = p >> g`, `f = g` almost surely for `p`, assuming that `p` is complete."""
    (theorem, _), family = cite(equality), to_wiring(p)
    f, g = (next(factors(side, family), None) for side in (theorem.lhs, theorem.rhs))
    if not (f and g):
        raise ProofError(
            f"The {'right' if f else 'left'} side of {formulas.equation(theorem.lhs, theorem.rhs)} "
            f"is not {formulas.formula(family)} followed by a kernel that reads nothing else."
        )
    return Proof([(checker.completeness(theorem, f, g, family), "completeness")], "completeness")
