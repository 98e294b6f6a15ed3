"""Transitional conditional independence as a factorisation of a diagram (Definition 3.2)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, overload

from markovcat.checker import Theorem
from markovcat.names import independence_text, wire_names
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import global_markov, rules
from markovcat.proofs.tactics.rules import Links
from markovcat.syntax import to_diagram, to_wiring
from markovcat.verdict import Verdict
from markovcat.wiring import calculus
from markovcat.wiring.calculus import Ports
from markovcat.wiring.core import Wires, Wiring
from markovcat.wiring.netlist import Key, needed, parts_of, writers_of

if TYPE_CHECKING:
    from markovcat.backends.protocol import Backend
    from markovcat.proofs.interpreted import ExactIndependence, SampleOptions, SampleTest
    from markovcat.syntax.diagram import Diagram


def _determined(wiring: Wiring, given: Iterable[int]) -> set[Key]:
    """The given wires and those that deterministic boxes compute from them."""
    known: set[Key] = set(given)
    for node in wiring.nodes:
        if node.box.deterministic and known.issuperset(node.inputs):
            known.update(node.outputs)
    return known


class Independence(Verdict):
    """Whether `x ⊥ y | z` follows from a wiring, for wires that may overlap or be inputs.

    If it does, `proof` shows `K(x, y, z ‖ T) = Q(x ‖ z) ⊗ K(y, z ‖ T)` and `witness` is `Q`.
    """

    holds: bool = False
    rule = "global Markov property (Theorem 3.6)"
    premises: tuple[Independence, ...] = ()

    def __init__(self, wiring: Wiring, x: Wires, y: Wires, z: Wires) -> None:
        self.wiring, self.x, self.y, self.z = wiring, x, y, z
        self._dom: dict[Key, str] = dict(enumerate(wiring.dom))
        self._writers = writers_of(parts_of(wiring))
        self._parts = needed(self._writers, self._dom, x + y + z)
        self._known = _determined(wiring, z)
        self.opened = global_markov.open_wires(self._parts, x, self._known)
        self.holds = self.opened.isdisjoint([*y, *self._dom])

    @cached_property
    def factorisation(self) -> tuple[Theorem, Wiring]:
        """The theorem and its witness, for an independence that holds."""
        labels: dict[Key, str] = dict(enumerate(self.wiring.labels))
        near = global_markov.stages(self._parts, global_markov.near_parts(self._parts, self.opened))
        ports = [key for part in self._parts for key in part.reads + part.writes]
        functions = [key for key in ports if key in self._known]
        targets = [wire for wire in dict.fromkeys(self.x) if wire not in self._known]
        rest = [*dict.fromkeys([*self.y, *self.z, *functions, *(set(self.x) & self._known)])]
        theorem, core = global_markov.sweep(self._dom, self._writers, targets, rest, near, labels)
        place = {key: position for position, key in enumerate([*targets, *rest])}
        theorem = rules.keep(theorem, [place[wire] for wire in self.x + self.y + self.z])
        # Q computes again, from z, the functions of z that it reads.
        writers = self._writers | dict.fromkeys(targets, core)
        return theorem, rules.kernel_from(self.wiring, self.z, writers, self.x)

    @cached_property
    def links(self) -> Links:
        """The steps of the proof, with their reasons."""
        return [(self.factorisation[0], self.rule)]

    @cached_property
    def proof(self) -> Proof | None:
        """The proof of the factorisation (Definition 3.2), or None if none was found."""
        return Proof(self.links, self.claim) if self.holds else None

    @property
    def witness(self) -> Diagram | None:
        """The kernel Q of that factorisation."""
        return to_diagram(self.factorisation[1]) if self.holds else None

    @property
    def claim(self) -> str:
        """The statement, such as `X ⊥ Y | Z`."""
        sets = map(dict.fromkeys, (self.x, self.y, self.z))
        named = (*self.x, *self.y, *self.z)
        names = wire_names(named, (self.wiring.labels[wire] for wire in named))
        return independence_text(*([names[wire] for wire in wires] for wires in sets))

    @property
    def inputs(self) -> Wires:
        """The wires `T`."""
        return tuple(range(len(self.wiring.dom)))

    @property
    def is_function(self) -> bool:
        """Whether deterministic boxes compute `x` from `z`."""
        return _determined(self.wiring, self.z).issuperset(self.x)

    @property
    def joint(self) -> Wiring:
        """`K(x, y, z ‖ T)`."""
        return self.wiring.select(self.x + self.y + self.z)

    def factorised(self, witness: Wiring) -> Wiring:
        """`witness(x ‖ z) ⊗ K(y, z ‖ T)`, with the outputs of `joint`."""
        product = calculus.after(witness, self.wiring.select(self.z + self.y))
        x, z = len(self.x), len(self.z)
        return product.keep([*range(x), *range(x + z, len(product.cod)), *range(x, x + z)])

    @property
    def derivation(self) -> str:
        """A numbered line for each independence that this one rests on, and for itself."""
        numbers, lines = {fact: n for n, fact in enumerate(rules.history(self), 1)}, []
        for fact in numbers:
            cited = " and ".join(str(numbers[premise]) for premise in fact.premises)
            lines.append(f"{numbers[fact]}. {fact.claim}    [{fact.rule}{cited and ' of '}{cited}]")
        return "\n".join(lines) if self.holds else ""

    def __repr__(self) -> str:
        return f"<{self.claim} {'follows' if self else 'does not follow'} from the wiring>"


@overload
def independent(
    kernel: Diagram | Wiring, x: Ports, y: Ports, given: Ports = (), backend: None = None
) -> Independence: ...


@overload
def independent(
    kernel: Diagram | Wiring,
    x: Ports,
    y: Ports,
    given: Ports = (),
    backend: Backend[Any] | None = None,
    **options: Unpack[SampleOptions],
) -> Independence | ExactIndependence | SampleTest: ...


def independent(
    kernel: Diagram | Wiring,
    x: Ports,
    y: Ports,
    given: Ports = (),
    backend: Backend[Any] | None = None,
    **options: Unpack[SampleOptions],
) -> Independence | ExactIndependence | SampleTest:
    """Transitional conditional independence: is `x` made from `given` alone, whatever `y` is?

    Without a backend the answer comes from the wiring and has a `.proof`; a false one means only
    that it does not follow. With a backend it has a `.witness` or a `.violation`.
    """
    wiring = to_wiring(kernel)
    wires = [calculus.wires(wiring, ports) for ports in (x, y, given)]
    if backend is None:
        return Independence(wiring, *wires)
    from markovcat.proofs.interpreted import WireSets, independent_in

    return independent_in(backend, WireSets(wiring, *wires), **options)
