"""A decision as an article: its theorem as it was claimed, or its countermodel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

from markovcat.notation.article import (
    Article,
    Block,
    Display,
    Matrix,
    Paragraph,
    listed,
    words,
)
from markovcat.notation.formulas import LATEX, box_name
from markovcat.notation.symbols import latex_sentence
from markovcat.proofs.certificate import Argument
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.tactics.rules import stated_in
from markovcat.proofs.writing.exposition import Exposition, Manner, bare
from markovcat.proofs.writing.looks import signature, type_name
from markovcat.prover.claims import Claim, Exists, claims_in, free_names, names_in, wirings_of
from markovcat.syntax.conversion import type_names
from markovcat.syntax.diagram import Diagram, Kernel, Ty
from markovcat.wiring.assumptions import Assumption, Complete, Dominated, Hypothesis, sides_of
from markovcat.wiring.core import Types, Wiring, definitions
from markovcat.wiring.substitution import Substitution

if TYPE_CHECKING:
    from markovcat.backends.finite.tabular import Tabular

_WIDEST_ROW = 76  # characters
_MOST_DIFFERENCES = 6
_SUPPOSE = "By definition, it is enough to take any two kernels, into any type, with"
_SHOW = "and to show the almost sure equality below."
_FACTORISE = "We show the factorisation that the independence asserts."
_NO_WITNESS = "For these tables, an exact search of all candidates finds no such kernel."
_TABLES = {
    "FinStoch": "A table gives the probability of each output, in a row for each input.",
    "FinSetMulti": "A table has a 1 for each possible output, in a row for each input.",
}


def _statement(
    text: Exposition, goals: Sequence[Claim | Exists], given: Sequence[Assumption], lead: str
) -> list[Block]:
    """The setting, the hypotheses and, after the words `lead`, the goals."""
    bound = [box for goal in goals if isinstance(goal, Exists) for box in goal.boxes]
    claims, said = claims_in(*goals), words(lead)
    blocks = text.setting(given, [side for claim in claims for side in wirings_of(claim)], bound)
    if bound:
        types = [name for goal in goals if isinstance(goal, Exists) for name in goal.types]
        kinds = [LATEX.words("a type ") + LATEX.name(name) for name in types]
        kinds += [LATEX.words("deterministic ") * b.deterministic + signature(b) for b in bound]
        said += [
            *words("there are" if kinds[1:] else "there is"),
            *listed(kinds),
            *words("such that"),
        ]
    relations = []
    for number, claim in enumerate(claims, 1):
        if isinstance(claim, Independence):
            relation = text.relation(
                bare([claim.joint]), latex_sentence(f"satisfies {claim.claim}")
            )
        else:
            relation = text.stated(
                Hypothesis(*claim.wirings) if isinstance(claim, Equation) else claim
            )
        relations.append(relation._replace(tag=f"({number})" if claims[1:] else ""))
    return blocks + text.conclusion(said, relations)


def _supposed(claim: Claim, proof: Argument) -> list[Assumption]:
    """What the proof of a domination or a completeness supposes of two arbitrary kernels."""
    if not isinstance(claim, Dominated | Complete):
        return []
    lhs = proof.theorem.lhs
    arbitrary = lhs.nodes[lhs.writers[lhs.outputs[0]]].box
    return [item for item in proof.theorem.assumptions if arbitrary in definitions(*item.wirings)]


def _renamed(goals: Sequence[Claim | Exists], others: Iterable[Wiring]) -> list[Claim | Exists]:
    """The goals, in which what is asked for has no name that the text gives to something else."""
    taken = free_names(goals) | names_in(*others)
    return [goal.renamed(taken) if isinstance(goal, Exists) else goal for goal in goals]


def _taking(
    text: Exposition, goal: Exists, types: Sequence[Types], images: Sequence[Wiring]
) -> list[Block]:
    """The witnesses of an existence."""
    retyped = Substitution({}, dict(zip(goal.types, types)))
    pairs = [text.relation([retyped(box.wiring), image]) for box, image in zip(goal.boxes, images)]
    chosen = [f"{LATEX.name(name)} = {type_name(image)}" for name, image in zip(goal.types, types)]
    lead = words("Take") + (listed(chosen, ",") + words("with") if types else [])
    return [Paragraph(lead), Display(pairs), *text.definitions("for conditionals that satisfy")]


def theorem(
    goals: Sequence[Claim | Exists],
    types: Mapping[Ty, Ty],
    witnesses: Mapping[Kernel, Diagram],
    proofs: Sequence[tuple[Claim, Argument]],
    title: str,
    manner: Manner,
) -> Article:
    """The goals as they were stated, then the witnesses and the proof of each claim about them."""
    text = Exposition([proof for _, proof in proofs], manner)
    local = {item for pair in proofs for item in _supposed(*pair)}
    used = dict.fromkeys(item for _, proof in proofs for item in proof.theorem.assumptions)
    stated = _renamed(goals, stated_in(*(proof.theorem for _, proof in proofs)))
    blocks = _statement(text, stated, [item for item in used if item not in local], "Then")
    steps: list[Block] = []
    for goal, shown in zip(goals, stated):
        if isinstance(goal, Exists) and isinstance(shown, Exists):
            images = [witnesses[Kernel.from_box(box)].wiring for box in goal.boxes]
            steps += _taking(text, shown, [type_names(types[Ty(t)]) for t in goal.types], images)
    for number, (claim, proof) in enumerate(proofs, 1):
        if proofs[1:]:
            steps.append(Paragraph([], f"Part {number}."))
        if supposed := _supposed(claim, proof):
            steps += [
                Paragraph(words(_SUPPOSE)),
                text.hypotheses(supposed),
                Paragraph(words(_SHOW)),
            ]
        elif isinstance(claim, Independence):
            steps.append(Paragraph(words(_FACTORISE)))
        steps += text.argued(proof.links)
        text.settle(proof, f"Part {number}")
    return text.article(title, blocks, steps)


def _cells(model: Tabular, wiring: Wiring) -> Iterator[tuple[str, str, str]]:
    """Each input, output and entry of a diagram's table."""
    table = model(wiring)
    sides = [
        [range(len(model.spaces[name])) for name in types] for types in (wiring.dom, wiring.cod)
    ]
    for place in product(product(*sides[0]), product(*sides[1])):
        ends = [bound[place[0] + place[1]] for bound in (table.lower, table.upper)]
        low, high = (str(end + 0) for end in ends)  # a truth value becomes 0 or 1
        inputs, outputs = (",".join(map(str, states)) for states in place)
        yield inputs, outputs, low if low == high else f"[{low}, {high}]"


def _headings(wiring: Wiring) -> list[str]:
    sides = {"input ": wiring.input_labels, "output ": wiring.output_labels}
    return [LATEX.words(side) + ", ".join(map(LATEX.name, names)) for side, names in sides.items()]


def _matrix(model: Tabular, wiring: Wiring, name: str) -> Matrix:
    """The table with a column for each output or, if that is too wide, its nonzero entries."""
    cells, (dom, cod) = list(_cells(model, wiring)), _headings(wiring)
    outputs = list(dict.fromkeys(output for _, output, _ in cells))
    if len(outputs) * max(max(map(len, cell)) + 2 for cell in cells) > _WIDEST_ROW:
        listing = [(dom, cod, ""), *(cell for cell in cells if cell[2] != "0")]
        return Matrix(name, [row[not wiring.dom :] for row in listing])
    rows = [cells[at : at + len(outputs)] for at in range(0, len(cells), len(outputs))]
    return Matrix(
        name, [("", *outputs), *((row[0][0], *(cell[2] for cell in row)) for row in rows)]
    )


def _why_not(goal: Independence | Dominated | Complete) -> str:
    if isinstance(goal, Dominated):
        return "so an output is possible on the left that is impossible on the right."
    if isinstance(goal, Complete):
        return "so two kernels can agree after it, and differ at a possible output."
    x, z = (", ".join(goal.wiring.labels[w] for w in wires) for wires in (goal.x, goal.z))
    return f"so the law of {x}, given all the rest, " + (
        f"is no function of {z} alone." if z else "is not constant."
    )


def _failure(model: Tabular, goal: Claim | Exists) -> list[Block]:
    """The numbers that show a goal to be false."""
    if isinstance(goal, Exists):
        return [Paragraph(words(_NO_WITNESS))]
    if not isinstance(goal, Equation):
        sides = bare(wirings_of(goal))
        names = [LATEX.words("left side"), LATEX.words("right side")]
        if not sides[1:]:
            names = [r"\quad ".join(_headings(sides[0])[not sides[0].dom :])]
        tables = Display([_matrix(model, side, name) for side, name in zip(sides, names)])
        return [Paragraph(words("They give")), tables, Paragraph(words(_why_not(goal)))]
    pairs = zip(*(_cells(model, side) for side in goal.wirings))
    rows = [(*left, right[2]) for left, right in pairs if left != right][:_MOST_DIFFERENCES]
    heading = (*_headings(goal.wirings[0]), LATEX.words("left"), LATEX.words("right"))
    cells = [row[not goal.wirings[0].dom :] for row in (heading, *rows)]
    lead, end = words("Among the entries of the two sides are"), words("so they are not equal.")
    return [Paragraph(lead), Display([Matrix("", cells)]), Paragraph(end)]


def counterexample(
    goal: Claim | Exists, given: Sequence[Assumption], model: Tabular, category: str, manner: Manner
) -> Article:
    """The hypotheses, the goal that does not follow from them, and the tables that show it."""
    text = Exposition([], manner)
    stated = _renamed([goal], sides_of(given))
    lead = "It does not follow that" if given else "It is not true in general that"
    blocks, alike = _statement(text, stated, given, lead), defaultdict[str, list[str]](list)
    for name, space in model.spaces.items():
        alike[rf"\{{{', '.join(map(str, range(len(space))))}\}}"].append(LATEX.name(name))
    sizes = [" = ".join([*names, states]) for states, names in alike.items()]
    said = [*words(f"In {category}, take"), *listed(sizes, ","), *words("with the tables below.")]
    tables = []
    for box in map(text.shown.box, model.kernels):
        named = signature(box) if box.alias or box.source is None else box_name(box, LATEX)
        tables.append(_matrix(model, box.wiring, named))
    steps: list[Block] = [Paragraph(said + words(_TABLES[category])), Display(tables)]
    return Article("counterexample", "", blocks, steps + _failure(model, goal))
