"""Independences read off equations, and given back as equations about conditionals.

Rewriting alone finds a chain of several separoid rules slowly, so the search takes this short cut.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.proofs import separoid
from markovcat.proofs.implication import Closure
from markovcat.proofs.independence import Independence
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.almost_sure import with_inputs
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.claims import restated_for
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import PAIRS_PER_REWRITE, Effort
from markovcat.wiring.core import Wires, Wiring

MAX_WIRES = 6  # of a joint kernel, since every subset of them is tried
PAIRS = 3_000  # for one lemma


def by_rewriting(goal: Independence, links: Links) -> Independence | None:
    """The goal, if `links` take its joint kernel to a diagram from whose wiring it follows."""
    theorem = rules.along(links)
    shown = restated_for(goal, theorem.rhs)
    if not shown:
        return None
    start, stop, end = len(goal.x), len(goal.x) + len(goal.y), len(theorem.rhs.cod)
    witness, cut = shown.factorisation[1], end - len(goal.y)
    marginal = rules.keep(rules.flip(theorem), [*range(stop, end), *range(start, stop)])
    order = [*range(start), *range(cut, end), *range(start, cut)]
    restored = rules.keep(rules.under(witness, marginal), order)
    links = [*links, *shown.links, (restored, "the same steps, backwards")]
    return separoid.Derived(goal.wiring, (goal.x, goal.y, goal.z), witness, links, "rewriting")


def _whole(wiring: Wiring) -> Wiring | None:
    """The box of which a diagram is a marginal, if it is one."""
    if len(wiring.nodes) != 1 or wiring.nodes[0].inputs != tuple(range(len(wiring.dom))):
        return None
    return wiring.nodes[0].box.wiring


def _subsets(wires: Sequence[int]) -> Iterator[Wires]:
    """The largest first."""
    return (part for size in range(len(wires), -1, -1) for part in combinations(wires, size))


def stated(facts: Links, effort: Effort) -> Iterator[Independence]:
    """The independences of one side of an equation that the wiring of the other side shows."""
    for theorem, reason in facts:
        for direction in (theorem, rules.flip(theorem)):
            whole, wires = _whole(direction.lhs), len({*direction.lhs.outputs})
            if wires <= (MAX_WIRES if whole else MAX_WIRES - 2):
                effort.rewrite(direction.rhs, 2**wires * wires / 2)
                yield from _stated(whole or direction.lhs, direction, reason)


def _stated(whole: Wiring, theorem: Theorem, reason: str) -> Iterator[Independence]:
    inputs = tuple(range(len(whole.dom)))
    outputs = [wire for wire in dict.fromkeys(theorem.lhs.outputs) if wire not in inputs]
    passing = checker.plug(theorem, with_inputs(rules.hole(theorem).wiring, inputs))
    place = passing.lhs.outputs.index

    def follows(*sets: Wires) -> bool:
        images = (tuple(passing.rhs.outputs[place(wire)] for wire in wires) for wires in sets)
        return bool(Independence(passing.rhs, *images))

    for z in (part + given for part in _subsets(outputs) for given in dict.fromkeys([inputs, ()])):
        for x in outputs:
            copies = [i for i, wire in enumerate(theorem.lhs.outputs) if wire == x]
            if len(copies) > 1 and x not in z:  # what is independent of itself is determined
                link = rules.keep(passing, [*copies[:2], *map(place, z)])
                if fact := by_rewriting(Independence(whole, (x,), (x,), z), [(link, reason)]):
                    yield fact
            y = tuple(w for w in outputs if w != x and w not in z and follows((x,), (w,), z))
            if x not in z and (y or not {*inputs} <= {*z}) and follows((x,), y, z):
                link = rules.keep(passing, map(place, (x, *y, *z)))
                claim = Independence(whole, (x,), y, z)
                if not claim and (fact := by_rewriting(claim, [(link, reason)])):
                    yield fact


def _factors(wiring: Wiring) -> Iterator[tuple[Wiring, Wires, Wires]]:
    """Each factor of a diagram as a conditional of a box: the box, the outputs and those given."""
    for node in wiring.nodes:
        box, source = node.box, node.box.source
        if source is None:
            used = [i for i, wire in enumerate(node.outputs) if wire in wiring.read]
            yield box.wiring, box.wiring.keep(used).outputs, ()
        elif box.kind == "conditional" and (whole := _whole(source)):
            yield whole, source.outputs[: len(box.cod)], source.outputs[len(box.cod) :]


def lemmas(theory: Theory, sides: Iterable[Wiring]) -> Links:
    """`K(x, y, z) = K(x | z) ⊗ K(y, z)` for each factor in `sides`, with the largest `y`."""
    workspace = theory.workspace
    facts = [*workspace.premises.theorems, *theory.simplified]
    facts = [fact for fact in facts if _whole(fact[0].lhs) or _whole(fact[0].rhs)]
    premises, found = list(stated(facts, workspace.effort)), []
    factors = dict.fromkeys(factor for side in sides for factor in _factors(side))
    for whole, x, z in factors:
        if len(whole.cod) > MAX_WIRES or all(fact.wiring != whole for fact in premises):
            continue
        conditional, covered = separoid.disintegrated(whole, x, z), [set[int]()]
        itself = [x] if any(fact.x == fact.y for fact in premises) else []
        for y in (*itself, *_subsets([wire for wire in whole.outputs if wire not in x + z])):
            if any(larger.issuperset(y) for larger in covered):
                continue
            closure = Closure(Independence(whole, x, y, conditional.z), premises)
            fact = closure.run(PAIRS)
            workspace.effort.spend(closure.work / PAIRS_PER_REWRITE)
            if fact:
                covered.append({*y})
                joined = separoid.right_contraction(fact, conditional)
                workspace.derivations.add_premises(joined)
                theorem, _ = workspace.derivations.joined(joined.links)
                kept = range(len(theorem.lhs.cod) - len(whole.dom))
                found.append((rules.keep(theorem, kept), f"{fact.claim}, by the separoid rules"))
    return found
