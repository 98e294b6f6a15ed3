"""Questions as they are typed, such as `P(Y | do(X=a), Z)` and `E(Y[X=1] | X=1) - E(Y[X=0] | X=1)`.

Each function takes the names of the model's variables, since a real name wins over the syntax.
"""

import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import takewhile
from typing import TypeVar

from markovcat.errors import MarkovError
from markovcat.questions.terms import Contrast, Term, Variable

MAX_LENGTH = 100_000
MAX_NESTING = 50
MAX_NAME_LENGTH = 300  # of a name that has syntax in it and no quotes around it

T = TypeVar("T")

_QUOTED = r"""("[^"]*"|'[^']*')"""
# Text that is copied from a PDF has ∣ and ∥ for its bars.
_NAME = re.compile(rf"""{_QUOTED}|[^\s,|∣‖∥()\[\]="'*][^,|∣‖∥()\[\]="*]*""")
_END_OF_NAME = re.compile(r"[,|∣‖∥()\[\]=*]|\Z")
# A state such as [0-5] needs no quotes, except where a bracket would end it.
_VALUE = re.compile(rf"""{_QUOTED}|[^\s,|∣‖∥()"'][^,|∣‖∥()"]*""")
_BRACKETED_VALUE = re.compile(rf"""{_QUOTED}|[^\s,|∣‖∥()\[\]"'][^,|∣‖∥()\[\]"]*""")
_START = re.compile(r"\s*([Pp]r?|E)\s*(?=[(\[])")
_POPULATION = re.compile(r"\[(?=[^\[\]|]*\]\s*\()")
_DO = re.compile(r"(?i:do)\s*\(")
_COMPARISON = re.compile(r"(.+?)\s*(?:[<>≤≥≠]|!$)")
_compiled = cache(re.compile)  # the cache of `re` takes longer than a match


class _Scanner:
    def __init__(self, text: str, known: Collection[str], example: str) -> None:
        if not isinstance(text, str):
            raise MarkovError(f"Expected text like {example}, but got {type(text).__name__}.")
        if len(text) > MAX_LENGTH:
            raise MarkovError(f"A question has at most {MAX_LENGTH:,} characters.")
        self.text, self.known, self.example, self.at = text.strip(), known, example, 0
        self.longest = max(map(len, known), default=0)

    def take(self, pattern: str | re.Pattern[str]) -> str | None:
        match: re.Match[str] | None = _compiled(pattern).match(self.text, self.at)
        if match is None:
            return None
        self.at = match.end()
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        return match[0].rstrip()

    def need(self, pattern: str | re.Pattern[str], what: str) -> str:
        found = self.take(pattern)
        if found is None:
            rest = self.text[self.at : self.at + 20]
            raise MarkovError(
                f"Cannot read {self.text!r}: expected {what} "
                f"{f'before {rest!r}' if rest else 'at its end'}. Write it like {self.example}, "
                f"with quotes around a name or state that has any of , | ( ) [ ]."
            )
        return found

    def word(self, pattern: re.Pattern[str], what: str) -> str:
        word = self.need(pattern, what)
        return word[1:-1] if word[0] in "\"'" else word

    def real_name(self) -> str | None:
        """The longest name of the model that stands here, whatever characters it has."""
        ahead = self.text[self.at : self.at + MAX_NAME_LENGTH]
        starts = (ahead[: end.start()].rstrip() for end in _END_OF_NAME.finditer(ahead))
        names = list(takewhile(lambda name: len(name) <= self.longest, starts))
        return next((name for name in reversed(names) if name and name in self.known), None)

    def name(self) -> str:
        name = self.real_name()
        if name is None:
            name = self.word(_NAME, "a name")
            compared = _COMPARISON.match(name)
            if compared and compared[1] in self.known and name not in self.known:
                raise MarkovError(
                    f"{self.text!r} compares {compared[1]!r}, but a question has only '='. Make "
                    f"the event a variable, with a column that is 1 where it happens."
                )
            stem, brace, _ = name.partition("_{")
            if brace and stem in self.known and name not in self.known:
                raise MarkovError(
                    f"{self.text!r} has a subscript on {stem!r}. Put the settings of a potential "
                    f"outcome in brackets, as in Y[X=1]."
                )
            return name
        self.at += len(name)
        self.take("")
        return name

    def several(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.take(","):
            items.append(read())
        return items

    def in_world(self, depth: int = 0) -> Variable:
        """`Y`, `Y*` or `Y[X=0, ...]`."""
        name, proxy = self.name(), bool(self.take(r"\*"))
        if not self.take(r"\["):
            return Variable(name, proxy=proxy)
        if depth == MAX_NESTING:
            raise MarkovError(f"Counterfactuals nest at most {MAX_NESTING} deep.")
        settings = self.several(lambda: self.setting(depth + 1))
        self.need(r"\]", "',' or ']'")
        return Variable(name, None, self.distinct(settings), proxy)

    def setting(self, depth: int) -> Variable:
        name = self.name()
        if not self.take("==?"):
            return Variable(name)
        start = self.at
        quoted = self.text.startswith(("'", '"'), start)
        value = self.word(_BRACKETED_VALUE, "a value")
        if self.take(r"\[") or (value == name and not quoted):
            self.at = start
            return Variable(name, self.in_world(depth))
        return Variable(name, value)

    def variable(self, value: re.Pattern[str] = _VALUE) -> Variable:
        found = self.in_world()
        state = self.word(value, "a value") if self.take("==?") else None
        return Variable(found.name, state, found.settings, found.proxy)

    def distinct(self, variables: list[Variable]) -> tuple[Variable, ...]:
        seen: set[object] = set()
        for variable in variables:
            key = variable.name, frozenset(variable.settings)
            if key in seen:
                raise MarkovError(
                    f"{variable.name!r} appears twice in {self.text!r}. Give it one role."
                )
            seen.add(key)
        return tuple(variables)

    def term(self) -> Term:
        mean, population = self.need(_START, "'P(' or 'E('") == "E", None
        if self.take(_POPULATION):
            population = self.word(_NAME, "the name of a population")
            self.need(r"\]", "']'")
        closing, value = (
            (")", _VALUE) if self.need(r"[(\[]", "'('") == "(" else ("]", _BRACKETED_VALUE)
        )
        outcome, do, given = self.several(lambda: self.variable(value)), [], []
        while self.take(r"[|∣]{1,2}|[‖∥,]"):
            action = _DO.match(self.text, self.at) and "(" not in (self.real_name() or "")
            if action and self.take(_DO):
                do += self.several(self.variable)
                self.need(r"\)", "',' or ')'")
            else:
                given.append(self.variable(value))
        self.need(re.escape(closing), f"',' or '{closing}'")
        self.distinct(outcome + do + given)
        return Term(tuple(outcome), tuple(do), tuple(given), mean, population)


def is_question(text: object, known: Collection[str] = ()) -> bool:
    """Whether an argument that may be a name is a question instead."""
    return isinstance(text, str) and text not in known and bool(_START.match(text))


def parse_question(text: str, known: Collection[str] = ()) -> Term | Contrast:
    """Read a term or a contrast of two. `‖` or `||` may stand for the bar or a comma after it.

    >>> print(parse_question("E[Y | do(X=1)] − E[Y | do(X=0)]"))
    E(Y | do(X=1)) - E(Y | do(X=0))
    """
    scanner = _Scanner(text, known, '"P(Y | do(X=a), Z)"')
    question: Term | Contrast
    question = first = scanner.term()
    if operator := scanner.take("[-−–/]"):
        question = Contrast(first, "/" if operator == "/" else "-", scanner.term())
    scanner.need(r"\Z", "nothing more")
    return question


def parse_term(text: str, known: Collection[str] = ()) -> Term:
    """Read a question that is one term."""
    question = parse_question(text, known)
    if isinstance(question, Contrast):
        raise MarkovError(f"{text!r} is a contrast, but one term is needed here. Ask for each.")
    return question


def parse_plain_term(text: str, known: Collection[str] = (), worlds: bool = False) -> Term:
    """Read a term about the target population: one world of it, or if `worlds`, several."""
    term = parse_term(text, known)
    if term.is_counterfactual and worlds:
        return term
    if term.is_counterfactual or not term.is_of_target:
        raise MarkovError(
            f"{term} has a counterfactual, a population or a star, which cannot be asked here. "
            f"Write it like P(Y | do(X=a), Z)."
        )
    if term.mean and len(term.outcome) > 1:
        raise MarkovError(f"{term} is the mean of several variables. Ask for each.")
    return term


def parse_states(text: str) -> list[str]:
    """Read a list such as `no, yes`. It may be empty."""
    scanner = _Scanner(text, (), '"no,yes"')
    states = scanner.several(lambda: scanner.word(_VALUE, "a state")) if scanner.text else []
    scanner.need(r"\Z", "','")
    return states


def parse_variables(text: str, known: Collection[str] = ()) -> tuple[Variable, ...]:
    """Read a list such as `X=1, W`. It may be empty."""
    scanner = _Scanner(text, known, '"X=1, W=0"')
    variables = scanner.several(scanner.variable) if scanner.text else []
    scanner.need(r"\Z", "','")
    return scanner.distinct(variables)
