"""Equations between diagrams, of which equality almost surely is one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, Unpack, get_args

from markovcat import drawing
from markovcat.drawing.drawable import Drawable
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.notation import formulas
from markovcat.syntax import to_diagram, to_term, to_wiring
from markovcat.wiring import calculus
from markovcat.wiring.core import Builder, Types, Wiring, type_text

if TYPE_CHECKING:
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.syntax.diagram import Diagram

By: TypeAlias = Literal["label", "position"]

_CHOOSE = 'Say which you mean with by="label" or by="position".'


def _labels(wiring: Wiring) -> str:
    return f"{type_text(wiring.input_labels)} -> {type_text(wiring.output_labels)}"


def _places(labels: Types, among: Types) -> list[int]:
    """Where each label is in a reordering of them. Equal labels keep their order."""
    ranked = (sorted(range(len(side)), key=side.__getitem__) for side in (labels, among))
    return [place for _, place in sorted(zip(*ranked))]


def _aligned(wiring: Wiring, model: Wiring) -> Wiring | None:
    """The wiring with its ports in the order of the model's labels, if it has the same labels."""
    mine, theirs = ((side.input_labels, side.output_labels) for side in (wiring, model))
    if mine == theirs:
        return wiring
    if list(map(sorted, mine)) != list(map(sorted, theirs)):
        return None
    builder = Builder([wiring.dom[i] for i in _places(theirs[0], mine[0])], theirs[0])
    made = builder.inline(wiring, _places(mine[0], theirs[0]))
    return builder.finish([made[i] for i in _places(theirs[1], mine[1])], theirs[1])


class Equation(Drawable):
    """The claim that two diagrams of the same type are the same kernel.

    `by` matches the ports of the two sides by "position" or by "label". It is needed only where
    the sides have the same labels in different orders.
    """

    def __init__(
        self, lhs: Diagram | Wiring, rhs: Diagram | Wiring, *, by: By | None = None
    ) -> None:
        if by not in (None, *get_args(By)):
            raise MarkovError(f"Ports are matched by 'label' or by 'position', not by {by!r}.")
        left, right = to_wiring(lhs), to_wiring(rhs)
        # A bare wiring comes from the library, which has put its ports in order.
        unsaid = by is None and not isinstance(lhs, Wiring) and not isinstance(rhs, Wiring)
        aligned = _aligned(right, left) if unsaid or by == "label" else None
        if by == "label":
            if aligned is None:
                raise MarkovError(
                    f"The labels differ: the left side of the equation is {_labels(left)}, but the "
                    f"right side is {_labels(right)}. Make them agree with .named(...)."
                )
            rhs, right = (rhs, right) if aligned is right else (aligned, aligned)
        fits = aligned is not None and (aligned.dom, aligned.cod) == (left.dom, left.cod)
        if (left.dom, left.cod) != (right.dom, right.cod):
            raise MarkovError(
                f"Type mismatch: the left side is {type_text(left.dom)} -> "
                f"{type_text(left.cod)}, but the right side is {type_text(right.dom)} -> "
                f"{type_text(right.cod)}. Discard or swap wires until the two agree"
                + (', or match them with by="label".' if fits else ".")
            )
        if fits and aligned != right:
            raise MarkovError(
                f"The equation has two readings: its left side is {_labels(left)} and its right "
                f"side is {_labels(right)}. {_CHOOSE}"
            )
        self.wirings = left, right
        self._terms = to_term(lhs), to_term(rhs)

    @property
    def lhs(self) -> Diagram:
        """The left side, as it was written."""
        return to_diagram(self._terms[0])

    @property
    def rhs(self) -> Diagram:
        """The right side, as it was written."""
        return to_diagram(self._terms[1])

    def flipped(self) -> Equation:
        """`rhs = lhs`."""
        return Equation(self.rhs, self.lhs, by="position")

    @property
    def latex(self) -> str:
        """Both sides as sums of products, for mathematics mode."""
        return formulas.equation(*self.wirings, formulas.LATEX)

    def draw(
        self,
        path: PathLike | None = None,
        as_written: bool = False,
        **options: Unpack[DrawingKeywords],
    ) -> Figure:
        """Draw both sides, from their normal forms or as they were written."""
        sides = self._terms if as_written else self.wirings
        return drawing.equation_figure(sides, **options).saved_to(path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Equation) and self.wirings == other.wirings

    def __hash__(self) -> int:
        return hash(self.wirings)

    def __str__(self) -> str:
        return formulas.equation(*self.wirings)

    def __repr__(self) -> str:
        return f"<Equation {self}>"


def almost_surely(
    f: Diagram | Wiring, g: Diagram | Wiring, under: Diagram | Wiring, *, by: By | None = None
) -> Equation:
    """`f = g` almost surely for `under`: the equation `f ⊗ under = g ⊗ under`.

    `f` and `g` read the outputs of `under` in order if the types allow it, and otherwise by label.
    Where a label says otherwise than the order, `by` must choose. Every wire that they read stays
    an output or an input.
    """
    (left, right), p = Equation(f, g, by=by).wirings, to_wiring(under)
    in_order = left.dom == p.cod
    if by == "position" and not in_order:
        raise MarkovError(
            f"Type mismatch: the kernels read {type_text(left.dom)}, but `under` gives "
            f'{type_text(p.cod)}. Reorder its outputs, or match them with by="label".'
        )
    if in_order and (by != "label" or left.input_labels == p.output_labels):
        pairs = zip(left.input_labels, p.output_labels)
        misplaced = any(read != made and p.output_labels.count(read) == 1 for read, made in pairs)
        if misplaced and by is None and not isinstance(under, Wiring):
            raise MarkovError(
                f"The equation has two readings: the kernels read {type_text(left.input_labels)} "
                f"and `under` gives {type_text(p.output_labels)}. {_CHOOSE}"
            )
        return Equation(calculus.after(left, p), calculus.after(right, p))
    if set(left.input_labels).isdisjoint(p.output_labels):
        raise MarkovError(
            f"Type mismatch: the kernels read {type_text(left.input_labels)}, and none of it is "
            f"among the outputs {type_text(p.output_labels)} of `under`. Label the wires that "
            f"they share."
        )
    right = calculus.named(right, left.input_labels, left.output_labels)
    return Equation(calculus.product(left, p), calculus.product(right, p))
