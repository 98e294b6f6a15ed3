"""Assumptions in the paper's notation. Importing this gives them their `str` and `latex`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from markovcat.names import in_words, printable, unprimed, wire_names
from markovcat.notation.box_names import is_sub_model
from markovcat.notation.derivation import Phrase
from markovcat.notation.formulas import LATEX, TEXT, compared, domination, equation, formula
from markovcat.questions.laws import PointBox
from markovcat.wiring.assumptions import (
    Assumption,
    Complete,
    Conditionals,
    Continuous,
    Dominated,
    FullSupport,
    Hypothesis,
    printed,
)
from markovcat.wiring.core import Box, Wiring

Labels: TypeAlias = Sequence[str]

PROPERTIES: dict[type[Assumption], str] = {
    Continuous: " is continuous",
    FullSupport: " has full support",
    Complete: " is complete",
}


class Abridged(Dominated):
    """A domination whose long left side is built on first use. It prints as its `outline`."""

    def __init__(self, outline: Dominated, build: Callable[[], Dominated]) -> None:
        self.outline, self._build = outline, build

    @cached_property
    def wirings(self) -> tuple[Wiring, ...]:
        return self._build().wirings

    @property
    def q(self) -> Wiring:
        return self.wirings[0]

    @property
    def p(self) -> Wiring:
        return self.wirings[1]

    def mapped(self, change: Callable[[Wiring], Wiring]) -> Dominated:
        return Dominated(*map(change, self.wirings))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dominated) and self.wirings == other.wirings

    __hash__ = Dominated.__hash__


@printed.register
def _written(assumption: Assumption, latex: bool) -> str:
    notation = LATEX if latex else TEXT
    match assumption:
        case Hypothesis(lhs, rhs):
            return equation(lhs, rhs, notation)
        case Abridged():
            clause = notation.words("Q is what the formula draws")
            return notation.where(_written(assumption.outline, latex), [clause])
        case Dominated(q, p):
            return domination(q, p, notation)
        case Conditionals():
            return notation.words("conditionals exist")
        case Continuous(kernel) | FullSupport(kernel) | Complete(kernel):
            return formula(kernel, notation) + notation.words(PROPERTIES[type(assumption)])
    return assumption.written(notation)


def phrase(assumption: Assumption) -> Phrase:
    """An assumption as text and as LaTeX, for a figure."""
    return Phrase(str(assumption), assumption.latex)


class WitnessBox(Box):
    """The kernel that an assumed independence says there is."""


def independence(joint: Wiring, factorised: Wiring) -> tuple[Labels, Labels, Labels] | None:
    """X, Y and Z, if this is the hypothesis that assuming `X ⊥ Y | Z` makes."""
    for node in factorised.nodes:
        x = sum(wire in node.outputs for wire in factorised.outputs)
        cut = len(joint.cod) - len(node.inputs)
        if isinstance(node.box, WitnessBox) and x and factorised.outputs[cut:] == node.inputs:
            names = wire_names(joint.outputs, joint.output_labels)
            labels = [names[wire] for wire in joint.outputs]
            return labels[:x], labels[x:cut], labels[cut:]
    return None


def sentence(assumption: Assumption) -> str:
    """An assumption in plain words, or nothing if its own text is as plain as it can be."""
    match assumption:
        case Abridged():
            return sentence(assumption.outline)
        case Dominated(q, p):
            kept = compared(q, p)
            return _overlap(q.keep(kept), p.keep(kept))
        case Continuous(kernel) if kernel.dom and kernel.cod:
            outputs, inputs = in_words(kernel.output_labels), in_words(kernel.input_labels)
            return f"the law of {outputs} must vary continuously with {inputs}"
        case FullSupport(kernel) if kernel.cod:
            return f"draws must come arbitrarily near {_values(kernel.output_labels)}"
        case Hypothesis(lhs, rhs) if is_sub_model(lhs) and rhs.observed:
            return "these mechanisms give the law at hand"
        case Hypothesis(lhs, rhs) if sets := independence(lhs, rhs):
            x, y, given = map(in_words, sets)
            verb = "is" if len(sets[0]) == 1 else "are"
            return f"{x} {verb} independent of {y or 'any input'}" + f" given {given}" * bool(given)
    return ""


def explained(
    assumptions: Iterable[Assumption], cited: Mapping[Assumption, str] | None = None
) -> tuple[str, ...]:
    """Each assumption by any name that it is `cited` by, as a plain sentence, and in symbols."""
    parts = (((cited or {}).get(each), sentence(each), str(each)) for each in assumptions)
    # Two worlds may need the same one.
    return tuple(dict.fromkeys(": ".join(part for part in line if part) for line in parts))


def _overlap(q: Wiring, p: Wiring) -> str:
    """What `q ≪ p` asks for. It is about data if `p` is a law at hand."""
    laws = [node.box for node in p.nodes if node.box.kind == "law"]
    need = "must occur" if laws or p.observed else "must be possible"
    is_special = any(law.name != "P" or law.given for law in laws)
    where = f" under {formula(p)}" if is_special and len(p.nodes) == 1 else ""
    names = list(map(unprimed, q.output_labels, q.cod))
    if not p.observed and all(node.box.kind == "kernel" for node in p.nodes):
        return f"{_values(names)} that the left side allows {need} on the right"

    arbitrary = {n.start for n in q.nodes if n.box.kind == "closing" and n.box.source is None}
    ports = list(zip(q.outputs, names))
    fixed = [name for wire, name in ports if wire < len(q.dom) or wire in arbitrary]
    drawn = [name for wire, name in ports if wire >= len(q.dom) and wire not in arbitrary]
    if not fixed:
        if len(q.nodes) == 1 and isinstance(box := q.nodes[0].box, PointBox):
            return f"some units must have {printable(box.name[1:-1])}{where}"
        return f"{_values(drawn)} that the formula reaches {need}{where}"
    subject = _values(fixed) + " that ν draws" * (not arbitrary.isdisjoint(q.outputs))
    if not drawn:
        return f"{subject} {need}{where}"
    # What is drawn may depend on what is set, or come from another law, and so be less than all.
    is_marginal = len(q.nodes) == len(arbitrary) + 1 and not any(
        n.inputs or n.box.kind == "hole" for n in q.nodes
    )
    reach = "" if is_marginal and not is_special else " that the formula reaches"
    return f"{subject} {need}{where} at {_values(drawn)}{reach}"


def _values(names: Labels) -> str:
    return f"every {'value' if len(names) == 1 else 'combination'} of {in_words(names)}"
