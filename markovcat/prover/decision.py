"""The answer of `prove`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from textwrap import indent
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from markovcat import drawing
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.notation.aliases import Aliasing
from markovcat.notation.article import Article
from markovcat.notation.formulas import box_name, formula
from markovcat.proofs.independence import Independence
from markovcat.proofs.proof import Proof
from markovcat.proofs.writing.exposition import Manner
from markovcat.proofs.writing.looks import Looks
from markovcat.prover import writing
from markovcat.prover.claims import Claim, Exists, text_of
from markovcat.verdict import Verdict
from markovcat.wiring.assumptions import Assumption

if TYPE_CHECKING:
    from markovcat.backends.finite.possibilistic import Possibilistic
    from markovcat.backends.finite.stochastic import Finite
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.syntax.diagram import Diagram, Kernel, Ty

Goal: TypeAlias = Claim | Exists | tuple[Claim | Exists, ...]

_CATEGORIES = {"FinStoch": "with probabilities", "FinSetMulti": "with possibilities"}


@dataclass(frozen=True, repr=False)
class Decision(Verdict):
    """The answer of `prove`, which is true only if the goal is proved.

    For a goal that is an independence, `independence` is that claim with its witness. For a
    conjunction or an existence, `parts` has the decision of each claim, or of the one that is
    refuted, and `proof` is their proofs side by side. `witnesses` has a diagram for each kernel
    that is proved to exist, and `witness_types` a type for each type. `category` is where the
    countermodel lives: "FinStoch", of finite stochastic matrices, or "FinSetMulti", of finite
    relations in which every input has an output.
    `assumptions` are all that were given: a countermodel meets them, and a proof may need fewer.
    """

    status: Literal["proved", "refuted", "unknown"]
    goal: Goal
    proof: Proof | None = None
    countermodel: Finite | Possibilistic | None = None
    independence: Independence | None = None
    budget: int = 0
    parts: tuple[Decision, ...] = ()
    witnesses: Mapping[Kernel, Diagram] = field(default_factory=dict, hash=False)
    category: Literal["FinStoch", "FinSetMulti"] | None = None
    assumptions: tuple[Assumption, ...] = ()
    witness_types: Mapping[Ty, Ty] = field(default_factory=dict, hash=False)
    _cited: Mapping[Assumption, str] = field(default_factory=dict, compare=False)

    @property
    def holds(self) -> bool | None:
        """True if proved, False if refuted and None if unknown."""
        return None if self.status == "unknown" else self.status == "proved"

    @property
    def witness(self) -> Diagram | None:
        """The witness of an independence, or of the first kernel that is proved to exist."""
        if self.independence is not None:
            return self.independence.witness
        return next(iter(self.witnesses.values()), None)

    @property
    def proofs(self) -> tuple[Proof, ...]:
        """One proof for each claim of the goal."""
        if self.parts:
            return tuple(proof for part in self.parts for proof in part.proofs)
        return () if self.proof is None else (self.proof,)

    @property
    def claim(self) -> str:
        """The goal in the paper's notation."""
        return " and ".join(map(text_of, self._goals))

    @property
    def _goals(self) -> tuple[Claim | Exists, ...]:
        return self.goal if isinstance(self.goal, tuple) else (self.goal,)

    def _settled(self) -> list[tuple[Claim, Proof]]:
        """Each claim that is proved, with any witnesses in their places."""
        if self.proof is None or isinstance(self.goal, tuple | Exists):
            return [pair for part in self.parts for pair in part._settled()]
        return [(self.goal, self.proof)]

    def _article(self, manner: Manner) -> Article:
        if self.countermodel is not None:
            (failing,) = (self.parts or [self])[0]._goals
            model, category = self.countermodel, str(self.category)
            return writing.counterexample(failing, self.assumptions, model, category, manner)
        if self.proof is None:
            raise MarkovError(
                f"There is nothing to show for {self.claim}: neither a proof nor a countermodel "
                f"was found. Give a larger budget."
            )
        proofs = [(claim, proof.argument) for claim, proof in self._settled()]
        return writing.theorem(
            self._goals, self.witness_types, self.witnesses, proofs, self.proof.title, manner
        )

    def draw(self, path: PathLike | None = None, **options: Unpack[DrawingKeywords]) -> Figure:
        """Draw the proof, or the countermodel with what it refutes."""
        if self.proof is not None:
            return self.proof.draw(path, **options)
        return drawing.article_figure(self._article(Manner.of(options)), **options).saved_to(path)

    def write(
        self, path: PathLike, *, expand: bool = False, **options: Unpack[DrawingKeywords]
    ) -> None:
        """As `Proof.write`, but of the goal as it was stated, or of its countermodel."""
        drawing.write_article(self._article(Manner.of(options, expand)), path, **options)

    def explain(self) -> str:
        """The witnesses and each proof with its lemmas, or the tables of the countermodel."""
        model = self.countermodel
        boxes = () if model is None else model.kernels
        shown = Looks([proof.theorem for proof in self.proofs]).aliasing(beside=boxes)
        lines = [f"{name} := {found}" for name, found in self.witness_types.items()]
        lines += [f"{name} := {formula(shown(d.wiring))}" for name, d in self.witnesses.items()]
        for proof in self.proofs:
            for lemma in proof.lemmas:
                lines += [f"{lemma.title.capitalize()}:", *_chain(lemma, shown)]
            lines += [proof.summary(shown, self._cited), "Proof:", *_chain(proof, shown)]
        if model is not None:
            failing = self.parts[0].claim if self.parts else self.claim
            lines += [f"False in {self.category}, {_CATEGORIES[str(self.category)]}: {failing}"]
            for box in model.kernels:
                lines += [f"{box_name(shown.box(box))}:", indent(model(box).to_text(), "  ")]
        return "\n".join(lines) or repr(self)

    def countermodel_data(self) -> dict[str, Any] | None:
        """The countermodel as plain data. A table has a row for each input, of exact fractions."""
        if (model := self.countermodel) is None:
            return None
        sizes = {name: len(space) for name, space in model.spaces.items()}
        kernels = []
        for box in model.kernels:
            rows = model(box).array.reshape(prod(sizes[name] for name in box.dom), -1).tolist()
            table = [
                [cell if isinstance(cell, bool) else str(cell) for cell in row] for row in rows
            ]
            kernels.append({"name": box_name(box), "dom": box.dom, "cod": box.cod, "table": table})
        return {"category": self.category, "sizes": sizes, "kernels": kernels}

    def __repr__(self) -> str:
        where = f" within a budget of {self.budget:,}" if self.status == "unknown" else ""
        if self.category == "FinSetMulti":
            where = f" in {self.category}"
        return f"<{self.status}{where}: {self.claim}>"


def _chain(proof: Proof, shown: Aliasing) -> list[str]:
    steps = (f"  {step.line(shown)}" for step in proof.steps)
    return [f"    {formula(shown(proof.theorem.lhs))}", *steps]
