"""The twelve asymmetric separoid rules (Theorem 3.5), derived from the checker's own.

Each takes independences that hold, by the wiring, by separation in a graph or by assumption, and
returns one with its `.proof` and `.witness`. `T` stands for all the inputs, and sets may overlap.
Symmetry, composition and intersection are false for kernels, so they are not here.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import ProofError
from markovcat.names import listing
from markovcat.notation.assumptions import WitnessBox
from markovcat.proofs.independence import Independence, independent
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.rules import Links
from markovcat.syntax import to_wiring
from markovcat.wiring import calculus
from markovcat.wiring.calculus import Ports
from markovcat.wiring.core import Box, Wires, Wiring
from markovcat.wiring.netlist import Key, Part, parts_of

if TYPE_CHECKING:
    from markovcat.syntax.diagram import Diagram


@runtime_checkable
class Implying(Protocol):
    """What gives an independence if it holds, as a separation in a causal model does."""

    @property
    def independence(self) -> Independence | None: ...


Premise: TypeAlias = Independence | Implying


class Derived(Independence):
    """An independence that holds by `rule`, from `premises`."""

    def __init__(
        self,
        wiring: Wiring,
        sets: tuple[Wires, Wires, Wires],
        witness: Wiring,
        links: Links,
        rule: str,
        premises: tuple[Independence, ...] = (),
    ) -> None:
        self.wiring, (self.x, self.y, self.z), self.holds = wiring, sets, True
        self.rule, self.premises = rule, premises
        witness = witness.keep(map(self.x.index, self.x))  # a wire named twice is drawn once
        self.links = rules.trimmed(links)
        theorem = rules.along(self.links)
        if (theorem.lhs, theorem.rhs) != (self.joint, self.factorised(witness)):
            raise ProofError(f"The steps of {rule} do not prove {self.claim}.")
        labels = ([wiring.labels[wire] for wire in wires] for wires in (self.z, self.x))
        self.factorisation = theorem, calculus.named(witness, *labels)

    def __repr__(self) -> str:
        return f"<{self.claim}: {self.rule}>"


def moved(fact: Independence, wiring: Wiring, sets: tuple[Wires, Wires, Wires]) -> Independence:
    """A fact restated for another kernel, in which `sets` have the same joint kernel."""
    if fact.wiring == wiring:
        return fact
    same = Derived(wiring, sets, fact.factorisation[1], fact.links, fact.rule, fact.premises)
    same.factorisation = fact.factorisation
    return same


def assume(kernel: Diagram | Wiring, x: Ports, y: Ports, given: Ports = ()) -> Independence:
    """`x ⊥ y | given` as a hypothesis, with a fresh box for its witness."""
    return assumed(independent(kernel, x, y, given))


def assumed(claim: Independence) -> Independence:
    """The claim itself if it holds, and otherwise the hypothesis that it does."""
    if claim:
        return claim
    x, y, z, types = claim.x, claim.y, claim.z, claim.wiring.types
    # Named after what it witnesses, so that no two assumptions share a kernel by accident.
    name = "Q" + Box(f"{len(x)} {len(z)} {claim.joint.digest}", (), ()).digest[:6]
    witness = WitnessBox(name, tuple(types[w] for w in z), tuple(types[w] for w in x)).wiring
    witness = calculus.named(witness, outputs=[claim.wiring.labels[w] for w in x])
    witness = witness.keep(map(x.index, x))
    theorem = checker.hypothesis(claim.joint, claim.factorised(witness))
    return Derived(claim.wiring, (x, y, z), witness, [(theorem, claim.claim)], "assumed")


def _union(*groups: Iterable[int]) -> Wires:
    return tuple(dict.fromkeys(wire for group in groups for wire in group))


def _without(wires: Iterable[int], *others: Iterable[int]) -> Wires:
    dropped = set(_union(*others))
    return tuple(wire for wire in _union(wires) if wire not in dropped)


def _drawn(wires: Iterable[int], by: str = "witness") -> tuple[Key, ...]:
    """Keys for wires as a witness draws them. The kernel's own wires go by their numbers."""
    return tuple((by, wire) for wire in wires)


def _preferring(drawn: Wires, wires: Iterable[int]) -> tuple[Key, ...]:
    return tuple(("witness", wire) if wire in drawn else wire for wire in wires)


def _witness(fact: Independence, by: str = "witness", reads: Sequence[Key] | None = None) -> Part:
    inputs = tuple(fact.z if reads is None else reads)
    return Part(fact.factorisation[1], inputs, _drawn(fact.x, by))


def _plugged(
    theorem: Theorem, wiring: Wiring, hole: Part, parts: Iterable[Part], outputs: Sequence[Key]
) -> Theorem:
    labels = dict[Key, str](enumerate(wiring.labels))
    for by in ("witness", "other"):
        labels.update(zip(_drawn(range(len(wiring.labels)), by), wiring.labels))
    inputs = dict[Key, str](enumerate(wiring.dom))
    return rules.within(theorem, hole.reads, hole.writes, inputs, parts, outputs, labels)


def _use(fact: Independence, outputs: Sequence[Key], *later: Part) -> Theorem:
    """The factorisation `fact`, followed by some parts."""
    hole = Part(fact.wiring, fact.inputs, _drawn(fact.x) + fact.y + fact.z)
    return _plugged(fact.factorisation[0], fact.wiring, hole, later, outputs)


def restated(fact: Independence, x: Wires, y: Wires, z: Wires, rule: str) -> Independence:
    """All that copying and discarding give: rules c, d, e and g, and `z` repeated on the left."""
    left = _preferring(fact.x, x)
    witness = rules.kernel_from(fact.wiring, z, [_witness(fact)], left)
    links = [(_use(fact, left + y + z), fact.claim)]
    return Derived(fact.wiring, (x, y, z), witness, links, rule, (fact,))


def conditioned(fact: Independence, x: Wires, u: Wires) -> Independence:
    """`x ⊥ y | u, z` for parts `x` and `u` of the left set, by disintegrating the witness."""
    wiring, y, z = fact.wiring, fact.y, fact.z
    joint = fact.factorisation[1].keep(map(fact.x.index, x + u))
    box, tail = Box.defined(joint, len(u)), y + _drawn(u) + z
    hole, outputs = Part(joint, z, _drawn(x + u)), _drawn(x) + tail
    split = _plugged(checker.split(joint, len(u)), wiring, hole, parts_of(wiring), outputs)
    conditional = Part(box, _drawn(u) + z, _drawn(x, "other"))
    links = [
        (_use(fact, outputs), fact.claim),
        (split, "disintegration of its witness"),
        (rules.flip(_use(fact, conditional.writes + tail, conditional)), fact.claim),
    ]
    return Derived(wiring, (x, y, u + z), box.wiring, links, "left weak union", (fact,))


def _require(rule: str, shape: str, fits: bool, *premises: Independence) -> None:
    if not fits:
        given = " and ".join(premise.claim for premise in premises)
        raise ProofError(f"The rule {rule} needs {shape}, but is given {given}.")


def _checked(*facts: Premise) -> list[Independence]:
    """The independence of each premise. All must hold, and be about one kernel."""
    premises: list[Independence] = []
    for fact in facts:
        premise = fact.independence if isinstance(fact, Implying) else fact
        if premise is None:
            raise ProofError(f"A premise must hold, but this one is {fact}.")
        if not isinstance(premise, Independence):
            raise ProofError(
                f"Expected an independence but got {premise!r}. Make one by separoid.assume(...), "
                f"model.separated(...) or mc.independent(...), without a backend."
            )
        if not premise:
            raise ProofError(
                f"{premise.claim} does not follow from the wiring. To suppose it, use "
                f"separoid.assume(...)."
            )
        premises.append(premise)
        if premise.wiring != premises[0].wiring:
            raise ProofError(
                f"{premises[0].claim} and {premise.claim} are about different kernels."
            )
    return premises


def _part(fact: Independence, ports: Ports, side: str) -> Wires:
    wires = _union(calculus.wires(fact.wiring, ports))
    if strangers := _without(wires, fact.x if side == "left" else fact.y):
        names = listing(fact.wiring.labels[wire] for wire in strangers)
        raise ProofError(f"The {side} set of {fact.claim} lacks {names}. Choose a part of it.")
    return wires


def extended_left_redundancy(
    kernel: Diagram | Wiring, u: Ports, y: Ports, given: Ports
) -> Independence:
    """(a) `U ⊥ Y | X`, if deterministic boxes compute `U` from `X`."""
    fact: Independence = independent(kernel, u, y, given)
    shape = "a left set that deterministic boxes compute from the condition"
    _require("extended left redundancy", shape, fact.is_function, fact)
    fact.rule = "extended left redundancy"
    return fact


def right_redundancy(kernel: Diagram | Wiring, x: Ports, given: Ports = ()) -> Independence:
    """(b) `X ⊥ ∗ | Z, T`. The inputs are added to `given`."""
    wiring = to_wiring(kernel)
    return disintegrated(wiring, calculus.wires(wiring, x), calculus.wires(wiring, given))


def disintegrated(wiring: Wiring, x: Wires, z: Wires) -> Independence:
    """Rule b, for wires."""
    inputs = tuple(range(len(wiring.dom)))
    z = _without(z, inputs)
    joint = wiring.select(x + z)
    law = checker.split(joint, len(z))
    theorem = _plugged(law, wiring, Part(joint, inputs, _drawn(x) + z), [], _drawn(x) + z + inputs)
    witness, links = Box.defined(joint, len(z)).wiring, [(theorem, "disintegration")]
    return Derived(wiring, (x, (), z + inputs), witness, links, "T-restricted right redundancy")


def inverted_right_decomposition(fact: Premise) -> Independence:
    """(c) From `X ⊥ Y | Z`, `X ⊥ T, Y | Z`."""
    (fact,) = _checked(fact)
    y = _union(fact.inputs, fact.y)
    return restated(fact, fact.x, y, fact.z, "T-inverted right decomposition")


def left_decomposition(fact: Premise, keep: Ports) -> Independence:
    """(d) From `X, U ⊥ Y | Z`, `U ⊥ Y | Z`."""
    (fact,) = _checked(fact)
    return restated(fact, _part(fact, keep, "left"), fact.y, fact.z, "left decomposition")


def right_decomposition(fact: Premise, keep: Ports) -> Independence:
    """(e) From `X ⊥ Y, U | Z`, `X ⊥ U | Z`."""
    (fact,) = _checked(fact)
    u = _part(fact, keep, "right")
    return restated(fact, fact.x, u, fact.z, "right decomposition")


def left_weak_union(fact: Premise, move: Ports) -> Independence:
    """(f) From `X, U ⊥ Y | Z`, `X ⊥ Y | U, Z`."""
    (fact,) = _checked(fact)
    u = _part(fact, move, "left")
    return conditioned(fact, _without(fact.x, u), _without(u, fact.z))


def right_weak_union(fact: Premise, move: Ports) -> Independence:
    """(g) From `X ⊥ Y, U | Z`, `X ⊥ Y | U, Z`."""
    (fact,) = _checked(fact)
    u = _part(fact, move, "right")
    return restated(fact, fact.x, _without(fact.y, u), _union(u, fact.z), "right weak union")


def left_contraction(first: Premise, second: Premise) -> Independence:
    """(h) From `X ⊥ Y | U, Z` and `U ⊥ Y | Z`, `X, U ⊥ Y | Z`."""
    first, second = _checked(first, second)
    u, y, z, rule = second.x, second.y, second.z, "left contraction"
    fits = {*first.y} == {*y} and {*first.z} == {*u, *z}
    _require(rule, "X ⊥ Y | U, Z and U ⊥ Y | Z", fits, first, second)
    x, u = _without(first.x, u), _union(u)
    outer, left = _witness(first, "other", _preferring(u, first.z)), _drawn(x, "other") + _drawn(u)
    links = [
        (_use(first, _drawn(x) + u + y + z), first.claim),
        (_use(second, left + y + z, outer), second.claim),
    ]
    witness = rules.kernel_from(first.wiring, z, [outer, _witness(second)], left)
    return Derived(first.wiring, (x + u, y, z), witness, links, rule, (first, second))


def right_contraction(first: Premise, second: Premise) -> Independence:
    """(i) From `X ⊥ Y | U, Z` and `X ⊥ U | Z`, `X ⊥ Y, U | Z`."""
    first, second = _checked(first, second)
    x, u, z, rule = second.x, second.y, second.z, "right contraction"
    fits = {*first.x} == {*x} and {*first.z} == {*u, *z}
    _require(rule, "X ⊥ Y | U, Z and X ⊥ U | Z", fits, first, second)
    wiring, y, given = first.wiring, _union(first.y, u), _union(first.z)
    (one, f), (two, g) = (restated(p, x, (), given, rule).factorisation for p in (first, second))
    wider = _union(given, y)
    agree = rules.chain(rules.flip(one), two)
    widened = checker.transfer(agree, f, g, wiring.select(given), wiring.select(wider))
    order = [*range(len(x)), *(len(x) + wider.index(wire) for wire in y + z)]
    links = [
        (_use(first, _drawn(x) + y + z), first.claim),
        (rules.keep(widened, order), f"{second.claim}, so the witnesses agree almost surely"),
    ]
    return Derived(wiring, (x, y, z), second.factorisation[1], links, rule, (first, second))


def right_cross_contraction(first: Premise, second: Premise) -> Independence:
    """(j) From `X ⊥ Y | U, Z` and `U ⊥ X | Z`, `X ⊥ Y, U | Z`."""
    first, second = _checked(first, second)
    x, u, z, rule = first.x, second.x, second.z, "right cross contraction"
    fits = {*second.y} == {*x} and {*first.z} == {*u, *z}
    _require(rule, "X ⊥ Y | U, Z and U ⊥ X | Z", fits, first, second)
    alone = (restated(fact, fact.x, (), fact.z, rule) for fact in (first, second))
    from_z = restated(left_contraction(*alone), x, (), z, rule)
    flipped = flipped_left_cross_contraction(second, from_z)
    return _retitled(right_contraction(first, flipped), rule, first, second)


def flipped_left_cross_contraction(first: Premise, second: Premise) -> Independence:
    """(k) From `X ⊥ Y | U, Z` and `Y ⊥ U | Z`, `Y ⊥ X, U | Z`."""
    first, second = _checked(first, second)
    y, u, z, rule = second.x, _union(second.y), second.z, "flipped left cross contraction"
    fits = {*first.y} == {*y} and {*first.z} == {*u, *z}
    _require(rule, "X ⊥ Y | U, Z and Y ⊥ U | Z", fits, first, second)
    x = _without(first.x, u)
    tail, other = _drawn(x) + u + z, _witness(first, "other")
    back = rules.flip(_use(first, _drawn(y, "other") + tail, _witness(second, "other")))
    links = [
        (_use(first, y + tail), first.claim),
        (_use(second, _drawn(y) + _drawn(x, "other") + u + z, other), second.claim),
        (back, first.claim),
    ]
    witness = second.factorisation[1]
    return Derived(first.wiring, (y, x + u, z), witness, links, rule, (first, second))


def restricted_symmetry(fact: Premise) -> Independence:
    """(l) From `X ⊥ Y | Z, T`, `Y ⊥ X | Z, T`. Without the inputs in the condition it is false."""
    (fact,) = _checked(fact)
    rule, missing = "T-restricted symmetry", _without(fact.inputs, fact.z)
    shape = f"{listing(fact.wiring.labels[wire] for wire in missing)} in the condition"
    _require(rule, shape, not missing, fact)
    alone = restated(disintegrated(fact.wiring, fact.y, fact.z), fact.y, (), fact.z, rule)
    return _retitled(flipped_left_cross_contraction(fact, alone), rule, fact)


def _retitled(fact: Independence, rule: str, *premises: Independence) -> Independence:
    sets = (fact.x, fact.y, fact.z)
    return Derived(fact.wiring, sets, fact.factorisation[1], fact.links, rule, premises)
