"""What can be claimed of kernels, and the claim that some kernels exist."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from markovcat.errors import MarkovError
from markovcat.names import primed
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.proof import Proof
from markovcat.syntax import is_diagram, to_box
from markovcat.wiring.assumptions import Complete, Dominated, Hypothesis
from markovcat.wiring.core import Box, Types, Wiring, definitions, type_text
from markovcat.wiring.substitution import Substitution

if TYPE_CHECKING:
    from markovcat.syntax.diagram import Diagram, Ty

Claim: TypeAlias = Equation | Independence | Dominated | Complete


def several(items: object) -> list[object]:
    """Read one fact or several, in lists of any depth. A diagram is iterable, but is one item."""
    if isinstance(items, Iterable) and not isinstance(items, str) and not is_diagram(items):
        return [inner for item in items for inner in several(item)]
    return [] if items is None else [items]


def wirings_of(claim: Claim) -> tuple[Wiring, ...]:
    """The diagrams that a claim is about."""
    return (claim.joint,) if isinstance(claim, Independence) else claim.wirings


def text_of(claim: Claim | Exists) -> str:
    """The claim in the paper's notation."""
    return claim.claim if isinstance(claim, Independence) else str(claim)


def restated_for(claim: Independence, joint: Wiring) -> Independence:
    """The same claim about another diagram with the outputs of its joint kernel."""
    start, stop, wires = len(claim.x), len(claim.x) + len(claim.y), joint.outputs
    return Independence(joint, wires[:start], wires[start:stop], wires[stop:])


def substituted(claim: Claim, image: Substitution) -> Claim:
    """The claim with diagrams in place of some boxes, and lists of types in place of some types."""
    if not isinstance(claim, Independence):
        return type(claim)(*map(image, claim.wirings))
    joint = image(claim.joint)
    start, stop = (
        len(image.types(claim.joint.cod[: len(wires)])) for wires in (claim.x, claim.x + claim.y)
    )
    return Independence(
        joint, joint.outputs[:start], joint.outputs[start:stop], joint.outputs[stop:]
    )


@dataclass(frozen=True, repr=False)
class Exists:
    """The claim that some values of `types` and `boxes` make all of `claims` true."""

    boxes: tuple[Box, ...]
    claims: tuple[Claim, ...]
    types: Types = ()

    def renamed(self, taken: set[str]) -> Exists:
        """The same claim with names for what it asks for that are not `taken`, and then are."""

        def fresh(name: str) -> str:
            taken.add(name := primed(name, taken))
            return name

        types = {name: (fresh(name),) for name in self.types}
        retyped = Substitution({}, types).types
        boxes = [
            replace(box, name=fresh(box.name), dom=retyped(box.dom), cod=retyped(box.cod))
            for box in self.boxes
        ]
        if (tuple(boxes), retyped(self.types)) == (self.boxes, self.types):
            return self
        image = Substitution({old: new.wiring for old, new in zip(self.boxes, boxes)}, types)
        claims = [substituted(claim, image) for claim in self.claims]
        return Exists(tuple(boxes), tuple(claims), retyped(self.types))

    def __str__(self) -> str:
        asked = [f"a type {type_text([name])}" for name in self.types]
        asked += [
            f"{'deterministic ' if box.deterministic else ''}{box.name}: "
            f"{type_text(box.dom)} -> {type_text(box.cod)}"
            for box in self.boxes
        ]
        return f"there is {', '.join(asked)} such that {' and '.join(map(text_of, self.claims))}"

    def __repr__(self) -> str:
        return f"<Exists: {self}>"


def claims_in(*goals: Claim | Exists) -> list[Claim]:
    """The claims, with those that an existence makes of its kernels."""
    return [c for goal in goals for c in (goal.claims if isinstance(goal, Exists) else [goal])]


def diagrams_in(*goals: Claim | Exists) -> list[Wiring]:
    """The diagrams of the claims. That of an independence has also the wires that it leaves out."""
    parts = ([c.wiring] if isinstance(c, Independence) else c.wirings for c in claims_in(*goals))
    return [wiring for part in parts for wiring in part]


def free_boxes(claim: Claim | Exists) -> list[Box]:
    """The boxes that a claim is about, without those that depend on a kernel that it asks for."""
    boxes = definitions(*diagrams_in(claim))
    if not isinstance(claim, Exists):
        return boxes
    return [box for box in boxes if {*claim.boxes}.isdisjoint(definitions(box.wiring))]


def types_in(*wirings: Wiring) -> set[str]:
    """The types of some diagrams and of their definitions."""
    sources = [box.source for box in definitions(*wirings) if box.source]
    return {space for wiring in (*wirings, *sources) for space in wiring.types}


def names_in(*wirings: Wiring) -> set[str]:
    """The names that a new box or type must avoid."""
    return types_in(*wirings).union(box.name for box in definitions(*wirings))


def free_names(claims: Iterable[Claim | Exists]) -> set[str]:
    """The same for some claims, without the names of what they ask for."""
    names = set[str]()
    for claim in claims:
        asked = claim.types if isinstance(claim, Exists) else ()
        names |= types_in(*diagrams_in(claim)).difference(asked)
        names.update(box.name for box in free_boxes(claim))
    return names


def exists(
    kernels: Diagram | Iterable[Diagram],
    such_that: Claim | Exists | Iterable[Claim | Exists],
    *,
    types: Ty | None = None,
) -> Exists:
    """There are kernels, of the types of these, of which every claim in `such_that` is true.

    A kernel that is declared deterministic asks for a deterministic one. `types` are asked for
    too, such as the one through which an idempotent splits.
    """
    from markovcat.syntax.conversion import type_names

    boxes = [to_box(kernel) for kernel in several(kernels)]
    spaces = [] if types is None else [*type_names(types)]
    if any(box.source is not None for box in boxes):
        raise MarkovError("A conditional exists already. Give a new mc.Kernel to stand for one.")
    items = several(such_that)
    claims = [as_claim(item) for item in items if not isinstance(item, Exists)]
    nested = [item for item in items if isinstance(item, Exists)]
    taken = free_names([*claims, *nested]).union(spaces, (box.name for box in boxes))
    for part in nested:
        inner = part.renamed(taken)
        boxes += inner.boxes
        claims += inner.claims
        spaces += inner.types
    if not claims:
        raise MarkovError("`such_that` is empty. Give an equation, or a list of claims.")
    found = Exists(tuple(dict.fromkeys(boxes)), tuple(claims), tuple(dict.fromkeys(spaces)))
    for box in free_boxes(found):
        if box.source is None and (clash := [s for s in spaces if s in box.dom + box.cod]):
            raise MarkovError(
                f"The type {clash[0]!r} is asked for, but the kernel {box.name!r} has it already. "
                f"Ask for that kernel too, or give the type another name."
            )
    return found


def as_claim(item: object) -> Claim:
    """What an item claims, without any proof or assumption that it rests on."""
    if isinstance(item, Independence):
        return Independence(item.wiring, item.x, item.y, item.z)
    if isinstance(item, Equation | Complete):
        return item
    if isinstance(item, Dominated):  # it may be abridged
        return Dominated(*item.wirings)
    if isinstance(item, Hypothesis):
        return Equation(*item.wirings)
    return proof_of(item).statement


@runtime_checkable
class _Provable(Protocol):
    """An effect, a separation, a decision or a constraint."""

    @property
    def proof(self) -> Proof | None: ...


def proof_of(item: object) -> Proof:
    """A proof itself, or the one that it has."""
    proof = item.proof if isinstance(item, _Provable) else item
    if isinstance(proof, Proof):
        return proof
    advice = "Make one with mc.Equation, mc.almost_surely or mc.independent."
    if isinstance(item, bool):
        advice = "Write mc.Equation(f, g): f == g is only a test."
    raise MarkovError(
        f"Expected an equation, a proof or an independence but got {item!r}. {advice}"
    )
