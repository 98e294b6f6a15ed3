"""The names under which a proof shows its boxes, and what a reader must be told of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

from markovcat.checker import Theorem
from markovcat.names import Math
from markovcat.notation.aliases import Aliasing
from markovcat.notation.article import listed, words
from markovcat.notation.assumptions import WitnessBox
from markovcat.notation.box_names import box_name, is_one_term
from markovcat.notation.derivation import MODEL_LAW
from markovcat.notation.symbols import LATEX
from markovcat.proofs.certificate import aliased
from markovcat.proofs.tactics import rules
from markovcat.wiring.core import Box, Wiring, definitions

_LEGEND = {
    "mechanism": "A box P with a subscript is the mechanism of that variable in a causal model, "
    f"and is dashed if the variable is latent. {MODEL_LAW}",
    "law": "Grey boxes are determined by the observed laws.",
    "closing": "The state that fills an input on which a kernel does not depend is arbitrary.",
}


class Looks:
    """The aliases of the boxes in some theorems and the steps beneath, found on first use."""

    def __init__(self, theorems: Sequence[Theorem]) -> None:
        self.theorems = theorems

    @cached_property
    def given(self) -> dict[Box, str]:
        return {box: box.alias for box in aliased(rules.history(*self.theorems))}

    def named(self, wiring: Wiring) -> Wiring:
        """A diagram of the proof, with each conditional under the name that its user gave it."""
        return Aliasing(lambda box: self.given.get(box, ""))(wiring) if self.given else wiring

    def aliasing(self, short: bool = False, beside: Iterable[Box] = ()) -> Aliasing:
        """Those names, and for witnesses a Q_n that no box here or `beside` them has.

        With `short`, other long conditionals are c_n or, as marginals, m_n, and no two are alike.
        """
        stated = rules.stated_in(*self.theorems)
        taken = {*self.given.values(), *(box.name for box in (*definitions(*stated), *beside))}
        fresh = {
            letter: (name for name in map(f"{letter}_{{}}".format, count(1)) if name not in taken)
            for letter in "Qcm"
        }
        uses = Counter[str]()

        def choose(box: Box) -> str:
            if alias := self.given.get(box) or box.alias:
                uses[alias] += short
                return (
                    alias
                    if uses[alias] < 2
                    else Math(LATEX.numbered(LATEX.name(alias), uses[alias]))
                )
            if short and not box.observed and not is_one_term(box):
                return Math(next(fresh["c" if box.given else "m"]))
            return Math(next(fresh["Q"])) if isinstance(box, WitnessBox) else ""

        return Aliasing(choose)


def type_name(types: Sequence[str]) -> str:
    """`X ⊗ Y`, for mathematics mode."""
    return LATEX.tensor.join(map(LATEX.name, types)) or "I"


def signature(box: Box) -> str:
    """`f: X → Y`, for mathematics mode."""
    return rf"{box_name(box, LATEX)}\colon {type_name(box.dom)} \to {type_name(box.cod)}"


def introduction(wirings: Sequence[Wiring], skipped: Iterable[Box] = ()) -> list[str]:
    """The words that declare the generators of a statement."""
    boxes, others = definitions(*wirings), set(skipped)
    kinds, said = {box.kind for box in boxes}, list[str]()
    kernels = [box for box in boxes if box.kind == "kernel" and box not in others]
    for deterministic, noun in ((False, "kernel"), (True, "deterministic kernel")):
        if group := [box for box in kernels if box.deterministic == deterministic]:
            said += [*words("Let"), *listed(list(map(signature, group)))]
            said += words(f"be {noun}s." if len(group) > 1 else f"be a {noun}.")
    return said + [word for kind, text in _LEGEND.items() if kind in kinds for word in words(text)]
