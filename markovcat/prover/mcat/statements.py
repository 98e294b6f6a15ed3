"""The declarations, hypotheses and claims of a theorem file."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import cast

from markovcat.errors import FormatError, MarkovError
from markovcat.files import PathLike, read_bytes
from markovcat.names import unknown
from markovcat.proofs.equation import By, Equation, almost_surely
from markovcat.proofs.independence import independent
from markovcat.proofs.proof import Proof
from markovcat.prover.claims import Claim, Exists, exists
from markovcat.prover.decision import Decision
from markovcat.prover.mcat.diagrams import DiagramReader
from markovcat.prover.mcat.tokens import Tokens
from markovcat.prover.premises import complete, deterministic, dominated
from markovcat.prover.prove import prove
from markovcat.prover.search.workspace import BUDGET
from markovcat.syntax import sole_box
from markovcat.syntax.diagram import Diagram, Kernel, Ty
from markovcat.wiring.core import Wiring

MAX_BYTES = 1 << 20
EXPECTED = {"theorem": "proved", "fallacy": "refuted", "question": None}
_DECLARATIONS = ("type", "kernel", "function", "let", "assume")


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """One claim of a theorem file. `expected` is the status that the file gives it, if any."""

    title: str
    line: int
    expected: str | None
    goal: tuple[Claim | Exists, ...]
    assuming: tuple[Claim | Exists, ...]
    using: tuple[Statement, ...]
    _decisions: dict[int, Decision] = field(default_factory=dict, init=False)

    def prove(self, budget: int = BUDGET) -> Decision:
        """Decide it, with those of the statements that it is `using` that are proved."""
        if budget not in self._decisions:
            used = [(other.title, other.prove(budget)) for other in self.using]
            lemmas = [_titled(proof, title) for title, found in used for proof in found.proofs]
            decision = prove(self.goal, self.assuming, budget, lemmas=lemmas)
            if decision.proof:
                decision = replace(decision, proof=_titled(decision.proof, self.title))
            self._decisions[budget] = decision
        return self._decisions[budget]

    def __repr__(self) -> str:
        return f"<Statement {self.title!r}, line {self.line}>"


def _titled(proof: Proof, title: str) -> Proof:
    return Proof(proof.links, title, proof.theorem, proof.lemmas)


def _called(diagram: Diagram, name: str) -> Diagram:
    """A conditional is shown under the name that `let` gives it."""
    wiring = diagram.wiring
    if (box := sole_box(wiring)) is None or box.source is None:
        return diagram
    node = wiring.nodes[0]._replace(box=replace(box, alias=name))
    return Diagram.from_term(replace(wiring, nodes=(node,)))


class _StatementReader(DiagramReader):
    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.assuming: list[Claim | Exists] = []
        self.statements: dict[str, Statement] = {}

    def file(self) -> list[Statement]:
        kinds, what = (*_DECLARATIONS, *EXPECTED, "end"), "a declaration or a theorem"
        while (kind := self.tokens.expect(*kinds, what=what).kind) != "end":
            if kind in EXPECTED:
                self._statement(EXPECTED[kind])
            else:
                self._declaration(kind)
        if not self.statements:
            raise MarkovError('There is no claim. Write one as: theorem "Title" show f = g')
        return list(self.statements.values())

    def _statement(self, expected: str | None) -> None:
        """What is declared or assumed between the title and `show` ends with the statement."""
        tokens, outer = self.tokens, (dict(self.scope), list(self.assuming))
        _, title, line = tokens.expect("title", what="a title in double quotes")
        if title in self.statements:
            raise MarkovError(f"Line {self.statements[title].line} has this title too.")
        using: list[Statement] = []
        kinds, what = (*_DECLARATIONS, "using", "show"), "a declaration, 'assume' or 'show'"
        while (kind := tokens.expect(*kinds, what=what).kind) != "show":
            if kind == "using":
                using += tokens.separated(self._earlier)
            else:
                self._declaration(kind)
        goal, assuming = tuple(self._conjunction()), tuple(self.assuming)
        self.statements[title] = Statement(title, line, expected, goal, assuming, tuple(using))
        self.scope, self.assuming = outer

    def _earlier(self) -> Statement:
        title = self.tokens.expect("title", what="the title of an earlier theorem").text
        known = {name: s for name, s in self.statements.items() if s.expected != "refuted"}
        if title not in known:
            raise unknown("theorem", title, known, "above this line")
        return known[title]

    def _declaration(self, kind: str) -> None:
        if kind == "type":
            for name in self.tokens.separated(self.tokens.name):
                self.declare(name, Ty(name))
        elif kind == "let":
            name = self.tokens.name()
            self.tokens.expect("=")
            self.declare(name, _called(self.diagram(), name))
        elif kind == "assume":
            self.assuming += self._conjunction()
        else:
            self._kernels(kind == "function")

    def _kernels(self, is_function: bool) -> list[Kernel]:
        names = self.tokens.separated(self.tokens.name)
        self.tokens.expect(":")
        dom = self.types()
        self.tokens.expect("->")
        cod = self.types()
        kernels = [Kernel(name, dom, cod, is_function) for name in names]
        for name, kernel in zip(names, kernels):
            self.declare(name, kernel)
        return kernels

    def _conjunction(self) -> list[Claim | Exists]:
        return self.tokens.separated(self._claim, "and")

    def _claim(self) -> Claim | Exists:
        tokens = self.tokens
        if tokens.accept("exists"):
            return self._existence()
        if tokens.accept("complete"):
            return complete(self.diagram())
        if tokens.accept("deterministic"):
            return self._equation(*deterministic(self.diagram()).wirings)
        if tokens.peek(1).kind in (",", "⊥"):
            return self._independence()
        left = self.diagram()
        if tokens.expect("=", "<<").kind == "<<":
            return dominated(left, by=self.diagram())
        return self._equation(left, self.diagram())

    def _equation(self, lhs: Diagram | Wiring, rhs: Diagram | Wiring) -> Equation:
        """The rest of an equation: `almost surely for p`, then `by="label"`, if they are there."""
        tokens, under = self.tokens, None
        if tokens.accept("almost"):
            tokens.expect("surely")
            tokens.expect("for")
            under = self.diagram()
        by: By | None = None
        if tokens.accept("by"):
            tokens.expect("=")
            by = cast(By, tokens.expect("title", what='"label" or "position"').text)
        return Equation(lhs, rhs, by=by) if under is None else almost_surely(lhs, rhs, under, by=by)

    def _independence(self) -> Claim:
        x = self.ports()
        self.tokens.expect("⊥")
        y = self.ports()
        given = self.ports() if self.tokens.accept("|") else []
        self.tokens.expect("in", what="'in' and the kernel that has these wires")
        return independent(self.diagram(), x, y, given)

    def _existence(self) -> Exists:
        def group() -> list[Kernel]:
            if self.tokens.accept("type"):
                types.append(name := self.tokens.name())
                self.declare(name, Ty(name))
                return []
            word = self.tokens.accept("kernel", "function")
            return self._kernels(word is not None and word.kind == "function")

        outer, types = dict(self.scope), list[str]()
        kernels = [kernel for found in self.tokens.separated(group) for kernel in found]
        self.tokens.expect("such")
        self.tokens.expect("that")
        claim = exists(kernels, self._conjunction(), types=Ty(*types))
        self.scope = outer
        return claim


def read_theorems(path: PathLike) -> list[Statement]:
    """The statements of a `.mcat` file. An error names its line."""
    try:
        tokens = Tokens(read_bytes(path, MAX_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FormatError(f"{path} is not UTF-8 text. Save it in that encoding.") from error
    try:
        return _StatementReader(tokens).file()
    except MarkovError as error:
        raise FormatError(f"{path}, line {tokens.line}: {error}") from error
    except RecursionError as error:
        raise FormatError(f"{path}, line {tokens.line}: It is nested too deeply.") from error
