"""Proofs as users see them: a short derivation on top of the checker's primitive steps."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

from markovcat import checker, drawing
from markovcat.checker import Theorem
from markovcat.drawing.drawable import Drawable
from markovcat.errors import ProofError, TooLargeError
from markovcat.files import MAX_CERTIFICATE_BYTES, PathLike, read_certificate, write_bytes
from markovcat.keywords import advice
from markovcat.names import Names, printable
from markovcat.notation import formulas
from markovcat.notation.aliases import Aliasing
from markovcat.notation.assumptions import explained, phrase, sentence
from markovcat.notation.derivation import MODEL_LAW, Derivation, Link, Phrase
from markovcat.proofs.certificate import Argument, certificate, replayed
from markovcat.proofs.equation import Equation
from markovcat.proofs.tactics import rules
from markovcat.proofs.writing import exposition, looks
from markovcat.proofs.writing.expansion import rewrites
from markovcat.result import Result, shown_on_page
from markovcat.syntax import to_diagram
from markovcat.wiring.assumptions import Assumption, side_conditions
from markovcat.wiring.core import Wiring, definitions
from markovcat.wiring.serialisation import earlier, expect

if TYPE_CHECKING:
    from markovcat.backends.protocol import Backend
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.proofs.discharge import Report
    from markovcat.proofs.relevance import Model, Relevance
    from markovcat.syntax.diagram import Diagram


@dataclass(frozen=True, repr=False)
class Step:
    """One equality of a derivation. `conditions` are those that it is the first to need."""

    theorem: Theorem
    reason: str
    conditions: tuple[Assumption, ...]
    _looks: looks.Looks = field(compare=False)

    @property
    def before(self) -> Diagram:
        """The diagram that this step rewrites."""
        return to_diagram(self._looks.named(self.theorem.lhs))

    @property
    def diagram(self) -> Diagram:
        """The diagram that the step arrives at."""
        return to_diagram(self._looks.named(self.theorem.rhs))

    @property
    def formula(self) -> str:
        """The diagram after this step, as a sum of products."""
        return formulas.formula(self._looks.named(self.theorem.rhs))

    @property
    def latex(self) -> str:
        """`formula` for mathematics mode."""
        return formulas.formula(self._looks.named(self.theorem.rhs), formulas.LATEX)

    @property
    def primitives(self) -> list[Theorem]:
        """The applications of the checker's rules that lie beneath this step."""
        return rules.history(self.theorem)

    @property
    def parts(self) -> tuple[Step, ...]:
        """The same equality in steps that each use one hypothesis, definition or rule."""
        finer = rewrites(self.theorem)
        return _steps(finer, self._looks) if finer[1:] else (self,)

    def line(self, shown: Callable[[Wiring], Wiring]) -> str:
        """The step as text, with its boxes under the names that `shown` gives them."""
        conditions = "".join(f"; needs {condition.mapped(shown)}" for condition in self.conditions)
        reached = formulas.formula(shown(self.theorem.rhs))
        return f"= {reached}    [{printable(self.reason)}{conditions}]"

    def __str__(self) -> str:
        return self.line(self._looks.named)

    def __repr__(self) -> str:
        return f"<Step {self}>"


def _steps(links: Iterable[tuple[Theorem, str]], names: looks.Looks) -> tuple[Step, ...]:
    steps, stated = [], set[Assumption]()
    for link, reason in links:
        fresh = [item for item in link.assumptions if item not in stated]
        stated.update(fresh)
        steps.append(Step(link, reason, side_conditions(fresh), names))
    return tuple(steps)


class Proof(Drawable):
    """A chain of theorems, each with its reason, from the left side of a statement to its right.

    `lemmas` are the proofs that its reasons cite by title, each after those that it cites itself.
    """

    def __init__(
        self,
        links: Iterable[tuple[Theorem, str]],
        title: str = "",
        theorem: Theorem | None = None,
        lemmas: Iterable[Proof] = (),
    ) -> None:
        self.links, self.title, self.lemmas = list(links), title, tuple(lemmas)
        self.theorem = theorem or reduce(checker.transitivity, [link for link, _ in self.links])
        self._looks = looks.Looks([self.theorem])
        self.steps = steps = _steps(self.links, self._looks)
        sides = [side for step in steps for side in (step.theorem.lhs, step.theorem.rhs)]
        joints = list(pairwise([self.theorem.lhs, *sides, self.theorem.rhs]))[::2]
        if any(first != second for first, second in joints):
            raise ProofError("The derivation does not lead from the left side to the right.")

    @property
    def statement(self) -> Equation:
        """The equation that is proved."""
        return Equation(*map(self._looks.named, (self.theorem.lhs, self.theorem.rhs)))

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """Everything that the statement rests on."""
        return tuple(self.theorem.assumptions)

    @property
    def argument(self) -> Argument:
        """The theorem, steps, title and lemmas, as the writers of files take them."""
        return Argument(self.theorem, self.links, self.title, [p.argument for p in self.lemmas])

    def certificate(self) -> dict[str, Any]:
        """The proof as plain data."""
        return certificate(self.argument)

    def check(self) -> bool:
        """Replay the certificate from plain data. Returns true or raises `ProofError`."""
        checker.replay(self.certificate())
        return True

    def save(self, path: PathLike) -> None:
        """Write the certificate as JSON."""
        # Escaped, a character and its two surrogates would be one name when they are read back.
        text = json.dumps(self.certificate(), ensure_ascii=False, separators=(",", ":"))
        content = text.encode(errors="surrogatepass") + b"\n"
        if len(content) > MAX_CERTIFICATE_BYTES:
            raise TooLargeError(
                f"The certificate has {len(content) >> 20} MiB, and only files of up to "
                f"{MAX_CERTIFICATE_BYTES >> 20} MiB can be loaded. "
                + advice("Use .check() instead.", "Write a picture or an article instead.")
            )
        write_bytes(path, content)

    def answers(
        self,
        model: Model,
        question: str,
        experiments: Iterable[Names] | None = None,
        *,
        laws: Names | None = None,
        differs: Mapping[str, Names] | None = None,
        indicators: Mapping[str, str] | None = None,
    ) -> Relevance:
        """Whether this proves a question such as "P(Y | do(X))" on a model's graph, or why not.

        The rest says what is at hand, as for `identify`. The default is observation alone.
        """
        from markovcat.proofs.relevance import relevance

        theorem = self.theorem
        # Without labels and aliases, the verdict speaks of the variables themselves.
        if self._relabelled or self._looks.given:
            data = self.certificate()
            for entry in data["definitions"]:
                entry.pop("labels", None)
                entry.pop("alias", None)
            theorem = replayed(data)[-1]
        return relevance(theorem, model, question, experiments, laws, differs, indicators)

    def discharge(self, backend: Backend[Any]) -> Report:
        """Report each assumption as holding, failing or undecidable in an interpretation."""
        from markovcat.proofs.discharge import discharge

        return discharge(self.assumptions, backend)

    def draw(
        self,
        path: PathLike | None = None,
        result: Result | None = None,
        **options: Unpack[DrawingKeywords],
    ) -> Figure:
        """Draw the derivation. An .html file steps through it, and shows a `result` if given."""
        detail = partial(exposition.walkthrough, self.argument, exposition.Manner.of(options))
        derivation = self._derivation(self._looks.aliasing())
        value = None if result is None else partial(shown_on_page, result)
        return drawing.derivation_figure(derivation, value, detail, **options).saved_to(path)

    def _derivation(self, shown: Aliasing) -> Derivation:
        def phrases(items: Iterable[Assumption]) -> tuple[Phrase, ...]:
            return tuple(phrase(item.mapped(shown)) for item in items)

        links = (Link(shown(s.theorem.rhs), s.reason, phrases(s.conditions)) for s in self.steps)
        lemmas = tuple(lemma._derivation(shown) for lemma in self.lemmas)
        start, assumed = shown(self.theorem.lhs), phrases(self.assumptions)
        sentences = tuple(map(sentence, self.assumptions))
        return Derivation(start, tuple(links), self.title, assumed, lemmas, sentences)

    def write(
        self, path: PathLike, *, expand: bool = False, **options: Unpack[DrawingKeywords]
    ) -> None:
        """Write the theorem with its hypotheses, definitions and proof, for a paper.

        A .tex file is a document or, with `fragment=True`, something to `\\input`. `expand` takes
        every step apart. A .pdf file needs pdflatex, and the other formats of `draw` do not.
        """
        manner = exposition.Manner.of(options, expand)
        drawing.write_article(exposition.article(self.argument, manner), path, **options)

    def __reduce__(self) -> tuple[object, ...]:
        return from_certificate, (self.certificate(),)

    @cached_property
    def _wirings(self) -> list[Wiring]:
        """Those of the statement and its assumptions, and those that define their boxes."""
        stated = rules.stated_in(self.theorem)
        return stated + [box.source for box in definitions(*stated) if box.source]

    @cached_property
    def _relabelled(self) -> set[tuple[str, str]]:
        """Each label that is not the name of its wire's type, with that type."""
        wires = (zip(w.labels + w.output_labels, w.types + w.cod) for w in self._wirings)
        return {(label, space) for pairs in wires for label, space in pairs if label != space}

    @property
    def legend(self) -> dict[str, list[str]]:
        """What formulas hide: types behind labels, determinism, and boxes that share a name."""
        boxes = definitions(*self._wirings)
        starred = "P*" in " ".join(map(str, [self.statement, *self.assumptions]))
        boxes = [box for box in boxes if box.source is None and box.kind != "closing"]
        names = [formulas.box_name(box) for box in boxes]
        shared = Counter(name for name, box in zip(names, boxes) if not box.given)
        legend = {
            "Types": [printable(f"{label}: {space}") for label, space in sorted(self._relabelled)],
            "Deterministic": [name for name, box in zip(names, boxes) if box.deterministic],
            "Names of more than one box": [name for name, count in shared.items() if count > 1],
            "Notation": [MODEL_LAW] if starred else [],
        }
        return {title: items for title, items in legend.items() if items}

    def summary(self, shown: Aliasing, cited: Mapping[Assumption, str]) -> str:
        """The statement and its assumptions as text. Steps know some of those by a `cited` name."""
        lines = [f"Statement: {Equation(shown(self.theorem.lhs), shown(self.theorem.rhs))}"]
        lines += [f"{title}: {', '.join(items)}" for title, items in self.legend.items()]
        lines.append("Assuming:" if self.assumptions else "Assuming nothing.")
        assumed = explained((item.mapped(shown) for item in self.assumptions), cited)
        return "\n".join(lines + [f"  {line}" for line in assumed])

    def __str__(self) -> str:
        return self.summary(self._looks.aliasing(), {})

    def __repr__(self) -> str:
        return f"<Proof in {len(self.steps)} steps of {self.statement}>"


def from_certificate(data: Any) -> Proof:
    """The proof that a certificate holds, once the checker has replayed it."""
    theorems = replayed(data)

    def read(entry: dict[str, Any]) -> tuple[rules.Links, str]:
        links, used = [], set[Theorem]()
        for link in expect(entry.get("derivation"), list, "The derivation"):
            theorem = earlier(theorems, expect(link, dict, "A link").get("step"), Theorem)
            if theorem in used:
                raise ProofError("The derivation goes round in a circle: it has one step twice.")
            used.add(theorem)
            if not theorem.assumptions.keys() <= theorems[-1].assumptions.keys():
                raise ProofError(
                    "A step of the derivation rests on an assumption that is not listed."
                )
            links.append((theorem, expect(link.get("reason"), str, "A reason")))
        return links, expect(entry.get("title"), str, "The title")

    entries = expect(data.get("lemmas", []), list, "The lemmas")
    lemmas = [read(expect(entry, dict, "A lemma")) for entry in entries]
    if not all(links for links, _ in lemmas):
        raise ProofError("A lemma has no steps.")
    return Proof(*read(data), theorems[-1], [Proof(*lemma) for lemma in lemmas])


def load_proof(path: PathLike) -> Proof:
    """Read a certificate and replay it through the checker. No code in the file is ever run."""
    return from_certificate(read_certificate(path))
