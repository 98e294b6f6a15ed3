"""The almost-sure equalities that an assumed domination or completeness yields."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.proofs.equation import Equation
from markovcat.proofs.tactics.almost_sure import factors, last_factor
from markovcat.proofs.tactics.matching import Host
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.derivations import end_of
from markovcat.prover.search.best_first import Frontier, Meeting
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import ENTRIES_PER_REWRITE, FIRST_ROUND
from markovcat.wiring.assumptions import Complete, Dominated
from markovcat.wiring.calculus import after, beside, composite, identity
from markovcat.wiring.core import Builder, Types, Wiring

MAX_KERNELS = 24  # for one assumption in one pass
MAX_PASSES = 4  # a lemma of one pass is a seed of the next, so this is the longest chain
MAX_LEMMAS = 3  # for one kernel
MAX_PLACINGS = 4  # of one box on the outputs of a measure
MAX_NESTING = 3  # of assumptions, each used to prove the premise of the one before

Forms = Sequence[Sequence[Wiring]]  # each side of an equation, then diagrams that equal it


class _Use(NamedTuple):
    """An assumption with the measures of its rule, `p` in the premise and `q` in the conclusion.

    A domination may be used after a `context`, whose last outputs are the inputs of its measures.
    """

    assumption: Dominated | Complete
    q: Wiring
    p: Wiring
    context: Wiring | None = None

    def before(self, f: Wiring) -> Wiring:
        """The side of the rule's premise that is about `f`."""
        return (composite if isinstance(self.assumption, Complete) else after)(f, self.p)


def _use(assumption: Dominated | Complete, context: Wiring | None = None) -> _Use:
    if context is None:
        return _Use(assumption, assumption.wirings[0], assumption.p)
    parameters = context.cod[: len(context.cod) - len(assumption.p.dom)]
    q, p = (composite(beside(parameters, measure), context) for measure in assumption.wirings)
    return _Use(assumption, q, p, context)


def _on_inputs(assumption: Dominated, dom: Types) -> Iterator[_Use]:
    """The domination on some of the inputs `dom`, with the others passed on."""
    if len(dom) > len(assumption.p.dom):
        for reads in _placings(assumption.p, dom, dom):
            others = [i for i in range(len(dom)) if i not in reads]
            yield _use(assumption, identity(dom).keep([*others, *reads]))


def _inside(assumption: Dominated, measure: Wiring, host: Wiring) -> Iterator[_Use]:
    """The domination where one of its measures occurs in a diagram, after all that runs first.

    An input that the measure only passes on becomes a further input of the diagram.
    """
    embeddings = Host(host).embeddings(measure) if measure.nodes else iter(())
    for embedding in islice(embeddings, MAX_PLACINGS):
        found = [embedding.wires.get(wire) for wire in range(len(measure.dom))]
        spare = tuple(space for space, wire in zip(measure.dom, found) if wire is None)
        first = _padded(host.select([wire for wire in found if wire is not None]), host.dom + spare)
        made, further = iter(first.outputs), iter(range(len(host.dom), len(first.dom)))
        reads = [next(further if wire is None else made) for wire in found]
        others = [wire for wire in range(len(first.types)) if wire not in reads]
        yield _use(assumption, first.select(others + reads))


def _padded(wiring: Wiring, dom: Types) -> Wiring:
    """The diagram with further inputs, which it discards."""
    builder = Builder(dom, wiring.input_labels + dom[len(wiring.dom) :])
    return builder.finish(builder.inline(wiring, range(len(wiring.dom))), wiring.output_labels)


def add_consequences(theory: Theory, forms: Forms, rewrites: int) -> Iterator[None]:
    """Apply TRANSFER and COMPLETE to single boxes, then to what follows the measures in diagrams.

    It pauses after each pass, so that a proof that needs only the plainer lemmas is found first.
    """
    premises = theory.workspace.premises
    assumed = [item for item in premises.assumptions if isinstance(item, Dominated | Complete)]
    if not assumed:
        return
    later_round, sides = rewrites > FIRST_ROUND, [form[0] for form in forms]
    dominations = [item for item in assumed if later_round and isinstance(item, Dominated)]
    uses = [*map(_use, assumed)]
    uses += [use for item in dominations for use in _on_inputs(item, sides[0].dom)]
    share, tried = rewrites // len(uses), set[tuple[_Use, Wiring]]()

    def add(use: _Use, kernels: Iterable[Wiring]) -> None:
        found = dict.fromkeys(islice(kernels, 8 * MAX_KERNELS))
        fresh = [f for f in found if (use, f) not in tried][:MAX_KERNELS]
        for f in fresh:
            tried.add((use, f))
            theory.add(list(_equals(theory, use, f, max(10, share // len(fresh)))))

    boxes = [node.box for side in sides for node in side.nodes]
    boxes += [box for box in theory.boxes if later_round or box.source is None]
    parts = [part for box in dict.fromkeys(boxes) if box.dom for part in _outputs(box.wiring)]
    for use in uses:
        add(use, (f for part in parts for f in _placed(part, use.p)))
    yield
    seeds = [*sides, *(rule.theorem.lhs for rule in theory.rules)]
    seeds += [wiring for form in forms for wiring in form[1:]]
    for _ in range(MAX_PASSES):
        known = len(theory.rules)
        for use in uses:
            add(use, (f for seed in seeds for f in _following(theory, seed, use)))
        seeds = [rule.theorem.lhs for rule in theory.rules[known:]]
        yield
    _add_reductions(theory, uses, forms, share, MAX_NESTING if later_round else 1)
    if not later_round:
        return
    yield
    for use in uses:
        add(use, _in_two_steps(parts, use.p))
    for item, (theorem, _) in product(dominations, premises.theorems):
        for use in _inside(item, item.p, theorem.lhs):
            add(use, _following(theory, _padded(theorem.lhs, use.p.dom), use))


def _applied(theory: Theory, use: _Use, links: Links, f: Wiring, g: Wiring) -> tuple[Theorem, str]:
    workspace, assumption = theory.workspace, use.assumption
    supposed = len(links) == 1 and any(
        {theorem.lhs, theorem.rhs} == {links[0][0].lhs, links[0][0].rhs}
        for theorem, _ in workspace.premises.theorems
    )
    premise, reason = links[0] if supposed else workspace.derivations.lemma(links)
    if isinstance(assumption, Complete):
        return checker.completeness(premise, f, g, assumption.p), f"{reason} and completeness"
    theorem = checker.transfer(premise, f, g, assumption.p, assumption.q, use.context)
    return theorem, f"{reason} under a dominated measure"


def _placings(kernel: Wiring, types: Types, labels: Types) -> Iterator[tuple[int, ...]]:
    """Ways for a kernel to read some wires: first those with the labels that it has itself."""
    choices = [
        sorted(
            (i for i, other in enumerate(types) if other == space), key=lambda i: labels[i] != label
        )
        for space, label in zip(kernel.dom, kernel.input_labels)
    ]
    distinct = (reads for reads in islice(product(*choices), 64) if len({*reads}) == len(reads))
    return islice(distinct, MAX_PLACINGS)


def _placed(kernel: Wiring, p: Wiring) -> Iterator[Wiring]:
    """The kernel reading some outputs of `p`."""
    for reads in _placings(kernel, p.cod, p.output_labels):
        builder = Builder(p.cod, p.output_labels)
        yield builder.finish(builder.inline(kernel, reads))


def _in_two_steps(parts: Sequence[Wiring], p: Wiring) -> Iterator[Wiring]:
    """A kernel that cannot read `p`, with one between them whose outputs are kept."""
    for first in (f for part in parts for f in _placed(part, p)):
        both = after(first, identity(p.cod))
        for last in (
            f for part in parts if not {*part.dom} <= {*p.cod} for f in _placed(part, both)
        ):
            yield after(last, both).keep(range(len(last.cod) + len(first.cod)))


def _following(theory: Theory, seed: Wiring, use: _Use) -> Iterator[Wiring]:
    """What follows one of the measures in a diagram."""
    made = seed.keep(i for i, wire in enumerate(seed.outputs) if wire >= len(seed.dom))
    for base in dict.fromkeys([use.q, use.p]):
        theory.effort.rewrite(seed)
        for f in islice(factors(made if made.cod else seed, base), MAX_PLACINGS):
            theory.effort.rewrite(seed, 3)
            yield from _outputs(f)


def _outputs(f: Wiring) -> list[Wiring]:
    """The outputs that a kernel makes, together and one by one. If there are none, its first."""
    made = [i for i, wire in enumerate(f.outputs) if wire >= len(f.dom)]
    if not made:
        return [f.keep([0])] if f.cod else []
    return [f.keep(kept) for kept in dict.fromkeys([tuple(made), *zip(made)])]


def _equals(theory: Theory, use: _Use, f: Wiring, rewrites: int) -> Iterator[tuple[Theorem, str]]:
    """Lemmas that equate `f` with the other kernels that rewriting reaches."""
    frontier, p = Frontier(theory, use.before(f)), use.p
    kernels, found = {frontier.start: f}, 0
    for reached in frontier.explore(rewrites):
        theory.effort.rewrite(reached)
        if isinstance(use.assumption, Dominated):
            g = last_factor(reached, p)
        else:
            g = next(factors(reached, p), None)
        if g is None:
            continue
        kernels[reached], move = g, frontier.reached[reached]
        # A step that applies to the last kernel alone needs no assumption, and no lemma.
        last = kernels.get(move.match.host) if move else None
        if move and last and any(alone.result == g for alone in move.rule.moves(Host(last))):
            continue
        yield _applied(theory, use, frontier.path(reached), f, g)
        found += 1
        if found == MAX_LEMMAS:
            return


def _add_reductions(
    theory: Theory, uses: Sequence[_Use], forms: Forms, rewrites: int, depth: int
) -> bool:
    """If both sides follow the measure of a conclusion, aim for the premise. Returns if it holds.

    The premise may itself be reduced by another assumption.
    """
    forms = [[end_of(side, theory.multiplied_out(side)), *rest] for side, *rest in forms]
    assumed = dict.fromkeys(use.assumption for use in uses)
    dominations = [item for item in assumed if isinstance(item, Dominated)]
    inner = [use for item in dominations for use in _inside(item, item.q, forms[0][0])]
    for use in {(use.q, use.p): use for use in (*inner, *uses)}.values():
        others = [other for other in uses if other.assumption != use.assumption]
        for f, g in _differing(theory, use, forms):
            premise = left, right = use.before(f), use.before(g)
            plausible, work = theory.workspace.models.test([Equation(*premise)])
            theory.effort.spend(work / ENTRIES_PER_REWRITE + 5)
            if not plausible:
                continue
            links = Meeting(theory, *premise).run(rewrites)
            deeper = others, [[left], [right]], rewrites // 2, depth - 1
            if not links and depth > 1 and _add_reductions(theory, *deeper):
                links = Meeting(theory, *premise).run(rewrites)
            if links:
                theory.add([_applied(theory, use, links, f, g)])
                return True
    return False


def _differing(theory: Theory, use: _Use, forms: Forms) -> Iterator[tuple[Wiring, Wiring]]:
    """Kernels that follow the measure of the conclusion on the two sides, and are not the same."""
    theory.effort.rewrite(use.q, sum(map(len, forms)))
    found = (dict.fromkeys(f for side in form for f in factors(side, use.q)) for form in forms)
    for f, g in product(*(islice(kernels, 2) for kernels in found)):
        differing = [i for i in range(len(f.cod)) if f.keep([i]) != g.keep([i])]
        if isinstance(use.assumption, Complete) and differing:
            yield f.keep(differing), g.keep(differing)
        elif f != g:
            yield f, g
