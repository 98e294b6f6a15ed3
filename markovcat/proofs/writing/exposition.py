"""Proofs as an article, in which each step cites numbered hypotheses, definitions and claims."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import TooLargeError
from markovcat.names import independence_text
from markovcat.notation import formulas
from markovcat.notation.article import (
    Article,
    Block,
    Display,
    Paragraph,
    Relation,
    Walkthrough,
    words,
)
from markovcat.notation.assumptions import PROPERTIES, independence, phrase
from markovcat.notation.box_names import is_framed, is_one_term
from markovcat.notation.derivation import Derivation, Link, Phrase
from markovcat.notation.folding import Abbreviations, folded
from markovcat.notation.symbols import LATEX, latex_sentence
from markovcat.proofs.certificate import Argument
from markovcat.proofs.tactics.rules import Links
from markovcat.proofs.writing.expansion import is_restatement, rewrites
from markovcat.proofs.writing.looks import Looks, introduction
from markovcat.wiring.assumptions import (
    Assumption,
    Conditionals,
    Dominated,
    Hypothesis,
    sides_of,
)
from markovcat.wiring.calculus import disintegrated
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.netlist import assemble, parts_of
from markovcat.wiring.substitution import replace_boxes

MOST_REWRITES = 3  # in a step that a reader can follow
MOST_NESTED = 100  # claims in the proofs of claims
_SMALL_MODEL, _SHORT_FORMULA, _CITES_A_LINE = 12, 2_000, 2
# What the search says by its own numbers and names, and an article by citations.
_RENUMBERED = [
    (r"\(lemma \d+( and lemma \d+)*\)|\b(lemma|hypothesis) \d+( and)?|^hypothesis(?=,|$)", ""),
    (r"(disintegration(?= by )|^definition(?= of )).*", r"\1"),
    (r"(, )?with .* split off", " with disintegration"),
    (r"^[, ]*(with )?", ""),
]
_NUMBERED_RESULT = re.compile(r"\((Theorem|Proposition|Lemma|Definition) \d+\.\d+\)")
_SAME = "By the axioms of copy, discard and swap, both sides are"
_FRAMES = "A frame is a conditional of the diagram in it, given the wires that bend round."
_SOURCE = (
    "Numbered results are those of “Notes on Forré’s Notion of Conditional Independence and "
    "Causal Calculus for Continuous Variables”."
)


class Manner(NamedTuple):
    """The options of a drawing that change what is said."""

    expand: bool = False
    frames: bool = False
    fold: bool = True
    definitions: bool = True

    @staticmethod
    def of(options: Mapping[str, object], expand: bool = False) -> Manner:
        said = {name: bool(value) for name, value in options.items() if name in Manner._fields}
        return Manner(**said | {"expand": expand})


def _phrase(text: str) -> Phrase:
    return Phrase(text, latex_sentence(text))


def bare(sides: Sequence[Wiring]) -> list[Wiring]:
    """The sides without the inputs that they all pass on. No relation between them changes."""
    kept = formulas.compared(*sides) or range(len(sides[0].cod))
    return [side.keep(kept) for side in sides]


def _labelled_alike(sides: Sequence[Wiring]) -> list[Wiring]:
    """The sides with its type on each input or output that they label differently."""

    def agreed(types: Sequence[str], labels: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return tuple(own[0] if len({*own}) == 1 else t for t, own in zip(types, zip(*labels)))

    inputs = agreed(sides[0].dom, (side.input_labels for side in sides))
    outputs = agreed(sides[0].cod, (side.output_labels for side in sides))
    return [
        replace(s, labels=inputs + s.labels[len(inputs) :], output_labels=outputs) for s in sides
    ]


def _without_idle_inputs(wirings: Sequence[Wiring]) -> Sequence[Wiring]:
    """The diagrams of a claim as states, if they read no input and make a wire of each type."""
    first, width = wirings[0], len(wirings[0].dom)
    if not {*first.dom} <= {*first.types[width:]} or any(w.read & {*range(width)} for w in wirings):
        return wirings
    return [assemble({}, parts_of(w), w.outputs, dict(enumerate(w.labels))) for w in wirings]


def _as_drawn(wiring: Wiring) -> Wiring:
    """The diagram without the names of laws' marginals, which look just like those marginals."""
    boxes = [node.box for node in wiring.nodes if node.box.kind == "conditional"]
    names = [box for box in boxes if box.observed and is_one_term(box) and not box.given]
    return replace_boxes(wiring, {box: box.source for box in names if box.source})


def _diagrams(links: Links) -> list[Wiring]:
    return [links[0][0].lhs, *(theorem.rhs for theorem, _ in links)]


def _is_law(wiring: Wiring) -> bool:
    return [node.box.kind for node in wiring.nodes] == ["law"]


def _independence(joint: Wiring, factorised: Wiring) -> Phrase | None:
    """`X ⊥ Y | Z`, if this is the hypothesis that assuming it makes."""
    sets = independence(joint, factorised)
    return _phrase(independence_text(*sets)) if sets else None


class Exposition:
    """Numbers what some proofs rest on, in the order in which a reader meets it."""

    def __init__(self, proofs: Sequence[Argument], manner: Manner) -> None:
        theorems = [proof.theorem for proof in proofs]
        self.manner, self.shown = manner, Looks(theorems).aliasing(short=not manner.frames)
        # The rules of the causal calculus are known to the reader, and so are steps of their own.
        boxes = definitions(*(theorem.lhs for theorem in theorems))
        self.causal = any(box.kind == "mechanism" for box in boxes)
        lemmas = [lemma for proof in proofs for lemma in proof.lemmas]
        chains = [] if self.causal or not manner.fold else [*lemmas, *proofs]
        self._abbreviated = Abbreviations(_diagrams(chain.links) for chain in chains)
        for name in self._abbreviated.names:
            self.shown(name)  # so that they are numbered in this order
        self._lemmas = {
            (lemma.theorem.lhs, lemma.theorem.rhs): lemma
            for lemma in lemmas
            if lemma.links[1:] or not is_restatement(lemma.theorem)
        }
        self._tags: dict[Assumption | Box | tuple[Wiring, Wiring], str] = {}
        self._open: list[tuple[Wiring, Wiring]] = []  # the claims that are being proved
        self._definitions: list[Relation] = []
        self._claims: list[Block] = []

    def _next(self, form: str) -> str:
        return form.format(1 + len({tag for tag in self._tags.values() if tag[:2] == form[:2]}))

    def relation(self, sides: Sequence[Wiring], sign: str = "=") -> Relation:
        """Diagrams as they are shown. Their conditionals are then due to be defined."""
        sides = self._abbreviated(bare(sides) if len(sides) > 1 else sides)
        shown = list(map(self.shown, sides if self.causal else _labelled_alike(sides)))
        for box in definitions(*shown):
            if box.source is None or box in self._tags or not self.manner.definitions:
                continue
            if (is_framed(box) and self.manner.frames) or (is_one_term(box) and not box.given):
                continue
            self._tags[box] = ""  # what its definition shows is numbered first
            defined = self._definition(box, box.source)
            self._tags[box] = self._next("(D{})")
            self._definitions.append(defined._replace(tag=self._tags[box]))
        return Relation(shown, sign)

    def _definition(self, box: Box, joint: Wiring) -> Relation:
        lead = "defines the continuous version " if box.kind == "continuous" else "defines "
        names = lead + formulas.box_name(box), LATEX.words(lead) + formulas.box_name(box, LATEX)
        sides = [joint, disintegrated(box)] if box.given else [disintegrated(box), joint]
        return self.relation(sides)._replace(caption=Phrase(*names))

    def stated(self, item: Assumption) -> Relation:
        """An assumption as diagrams or, for the law of a large model, as a formula."""
        match item:
            case Hypothesis(lhs, rhs) if len(lhs.nodes) > _SMALL_MODEL and _is_law(rhs):
                law, notations = rhs.nodes[0].box, (formulas.TEXT, LATEX)
                said = (
                    f"{formulas.box_name(law, n)} = {formulas.formula(lhs, n)}" for n in notations
                )
                return Relation((), caption=Phrase(*said))
            case Hypothesis(lhs, rhs):
                return self.relation([lhs, rhs])._replace(caption=_independence(lhs, rhs))
            case Dominated(q, p):
                relation = self.relation([q, p], r"\ll")
                brief = self.causal and len(q.nodes) + len(p.nodes) <= 4
                return relation._replace(caption=phrase(item) if brief else None)
        return self.relation(item.wirings, LATEX.words(PROPERTIES[type(item)].strip()))

    def hypotheses(self, assumptions: Iterable[Assumption]) -> Display:
        """The assumptions that have no number yet, each with its new one."""
        items = []
        for item in assumptions:
            if item not in self._tags and not isinstance(item, Conditionals):
                self._tags[item] = self._next("(H{})")
                items.append(self.stated(item)._replace(tag=self._tags[item]))
        return Display(items)

    def definitions(self, lead: str) -> list[Block]:
        """The definitions that are due, after some words."""
        due, self._definitions = self._definitions, []
        return [Paragraph(words(lead)), Display(due)] if due else []

    def setting(
        self, assumptions: Sequence[Assumption], goals: Sequence[Wiring], bound: Iterable[Box] = ()
    ) -> list[Block]:
        """`Let ... Suppose that ...`, for all the kernels but those that are `bound`."""
        wirings = sides_of(assumptions) + list(goals)
        conditionals = Conditionals() in assumptions or any(b.given for b in definitions(*wirings))
        category = "a Markov category" + " with conditionals" * conditionals
        said = [LATEX.words(word) for word in f"We work in {category}.".split()]
        said += introduction(list(map(self.shown, wirings)), bound)
        said += words(_FRAMES) * (self.manner.frames and conditionals)
        supposed = self.hypotheses(assumptions)
        if not supposed.items:
            return [Paragraph(said)]
        return [Paragraph(said + words("Suppose that")), supposed]

    def _claim(self, sides: tuple[Wiring, Wiring], links: Links) -> str:
        if sides not in self._tags:
            _, links, title, _ = self._lemmas.get(sides) or (None, links, "", ())
            if len(self._open) > MOST_NESTED:
                raise TooLargeError(f"The proof has claims more than {MOST_NESTED} deep.")
            self._open.append(sides)
            chain = self.chain(links)
            self._open.pop()
            self._tags[sides] = self._tags[sides[::-1]] = self._next("Claim {}")
            topic = f" ({title.partition(': ')[2]})" * (": " in title)
            self._claims += [Paragraph([], f"{self._tags[sides]}{topic}."), chain]
        return self._tags[sides]

    def _whole(self) -> set[tuple[Wiring, Wiring]]:
        """The equations that are cited as claims, and not proved again."""
        proved = [key for key in self._tags if isinstance(key, tuple)]
        return {*self._lemmas, *proved}.difference(self._open)

    def _cites(self, theorem: Theorem) -> list[str]:
        """The tags of what a step uses. Claims among them are written on the way."""
        found, visible = list[str](), set(definitions(theorem.lhs, theorem.rhs))
        pending, seen, whole = [theorem], set[Theorem](), self._whole()
        while pending:
            part = pending.pop()
            sides = part.lhs, part.rhs
            if part in seen:
                continue
            seen.add(part)
            if sides in whole:
                found.append(self._claim(sides, []))
                continue
            premises = part.premises[part.rule == "INSTANTIATE" :]
            own = [a for a in part.assumptions if not any(a in p.assumptions for p in premises)]
            found += [self._tags[item] for item in own if item in self._tags]
            if part.rule == "SPLIT":
                box = Box.defined(part.lhs, part.arguments["given"])
                found += [self._tags[box]] if box in visible and box in self._tags else []
            hides = part.rule in ("TRANSFER", "COMPLETE", "CONT")
            if hides and (self.manner.expand or not self.causal):
                (premise,) = premises
                proved = premise.lhs, premise.rhs
                if proved not in self._open and len(links := rewrites(premise, whole)) > 1:
                    found.append(self._claim(proved, links))
                    continue
            pending += premises
        return sorted(set(found), key=lambda tag: ("PCHD".index(tag.strip("(")[0]), len(tag), tag))

    def _followable(self, links: Links) -> Links:
        """The steps, with those that do too much at once taken apart."""
        if self.causal and not self.manner.expand:
            return links
        most, steps = 1 if self.manner.expand else MOST_REWRITES, list[tuple[Theorem, str]]()
        for theorem, reason in links:
            finer = rewrites(theorem, self._whole())
            # To keep an earlier wire takes a conditional that neither side shows.
            apart = len(finer) > (1 if reason.endswith("an earlier wire") else most)
            for part, why in finer if apart else [(theorem, reason)]:
                if steps and _as_drawn(part.lhs) == _as_drawn(part.rhs):
                    steps[-1] = checker.transitivity(steps[-1][0], part), steps[-1][1]
                else:
                    steps.append((part, why))
        return steps

    def wirings(self, links: Links) -> list[Wiring]:
        """The diagrams along some steps."""
        return folded(_diagrams(links)) if self.manner.fold else _diagrams(links)

    def chain(self, links: Links, as_given: bool = False) -> Derivation:
        """Some steps with their citations."""
        if not as_given:
            sides = links[0][0].lhs, links[-1][0].rhs
            if len(links) == 1 and sides in self._whole() and sides not in self._tags:
                links = self._lemmas.pop(sides).links
            links = self._followable(links)
        wirings = self.wirings(links)
        start, *later = self.relation(
            _without_idle_inputs(bare(wirings)) if self._open else wirings
        ).sides
        drawn = []
        for wiring, (theorem, reason) in zip(later, links):
            cites = self._cites(theorem)
            if cites:
                for pattern, replacement in _RENUMBERED:
                    reason = re.sub(pattern, replacement, reason).strip()
            rows = [cites[at : at + _CITES_A_LINE] for at in range(0, len(cites), _CITES_A_LINE)]
            below = tuple(_phrase(", ".join(row)) for row in rows if reason)
            drawn.append(Link(wiring, reason or ", ".join(cites), below))
        return Derivation(start, tuple(drawn))

    def preliminaries(self) -> list[Block]:
        """The definitions and claims that the chains so far have cited."""
        claims, self._claims = self._claims, []
        return [*self.definitions("Choose conditionals that satisfy"), *claims]

    def argued(self, links: Links) -> list[Block]:
        """A chain, after all that it cites."""
        if len({*_diagrams(links)}) == 1:
            same = Display([self.relation(bare([links[0][0].lhs]), "")])
            return [*self.preliminaries(), Paragraph(words(_SAME)), same]
        chain = self.chain(links)
        before = self.preliminaries()
        return [*before, Paragraph(words("Then" if before else "We have")), chain]

    def settle(self, proof: Argument, name: str) -> None:
        """Let the proofs that follow cite this one by `name`."""
        self._tags.setdefault((proof.theorem.lhs, proof.theorem.rhs), name)

    def conclusion(self, lead: Sequence[str], claims: Sequence[Relation]) -> list[Block]:
        """What a theorem claims, after the words `lead`."""
        shown: list[Block] = [Paragraph(lead), Display(claims)]
        return shown + self.definitions("for any conditionals that satisfy")

    def article(self, title: str, statement: list[Block], proof: list[Block]) -> Article:
        """The theorem, with the notes that its pictures need."""
        chains = [block for block in proof if isinstance(block, Derivation)]
        last = words("as claimed.")
        if any(_NUMBERED_RESULT.search(link.reason) for chain in chains for link in chain.links):
            last += words(_SOURCE)
        return Article("theorem", title, statement, [*proof, Paragraph(last)])

    def theorem(self, proof: Argument) -> list[Block]:
        """The statement of an equation."""
        theorem, (first, *_, last) = proof.theorem, self.wirings(proof.links)
        blocks = self.setting([*theorem.assumptions], [theorem.lhs, theorem.rhs])
        blocks += self.conclusion(words("Then"), [self.relation([first, last])])
        if self.causal and theorem.rhs.observed:
            formula = Phrase(*(formulas.formula(theorem.rhs, n) for n in (formulas.TEXT, LATEX)))
            if len(formula.latex) < _SHORT_FORMULA:
                blocks += [Paragraph(words("For discrete variables, the right side is")), formula]
        return blocks

    def expansion(self, theorem: Theorem) -> list[Block]:
        """One step in all its detail, or nothing if it has no more. No numbers are used up."""
        finer = copy(self)
        finer.manner, finer._tags = self.manner._replace(expand=True), dict(self._tags)
        finer._lemmas, finer._definitions, finer._claims = dict(self._lemmas), [], []
        blocks = finer.argued(rewrites(theorem) or [(theorem, "")])
        return blocks if sum(len(b.links) for b in blocks if isinstance(b, Derivation)) > 1 else []


def article(proof: Argument, manner: Manner) -> Article:
    """The theorem that a proof shows, and the proof."""
    text = Exposition([proof], manner)
    return text.article(proof.title, text.theorem(proof), text.argued(proof.links))


def walkthrough(proof: Argument, manner: Manner) -> Walkthrough:
    """The same for a page that shows the proof's own steps one at a time."""
    text = Exposition([proof], manner)
    statement, chain = text.theorem(proof), text.chain(proof.links, as_given=True)
    cited = Article("theorem", proof.title, statement, text.preliminaries())
    return Walkthrough(chain, [text.expansion(theorem) for theorem, _ in proof.links], cited)
