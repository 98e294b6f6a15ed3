"""The syntax that dagitty and DOT share: nodes, chains of edges, groups and attributes."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple, TypeAlias

from markovcat.errors import FormatError, MarkovError, TooLargeError, error_on
from markovcat.files import line_at

Attributes: TypeAlias = dict[str, str | None]

MAX_DEPTH = 100
MAX_EDGES = 2_000_000

# Anything but white space, ASCII punctuation ("." and "_" aside), dashes, curly quotes and arrows.
_LETTER = r"[^\s\x00-\x2d/:-@\[-^`{-\x7f\u2010-\u2031\u2190-\u21ff\ufeff]"
_WORD = rf"(?:-(?=[\d.]))?{_LETTER}++(?:[-']{_LETTER}++|')*+"
_QUOTED = r'"(?:[^"\\]|\\.)*+'
_TOKEN = re.compile(
    rf"""//[^\r\n]* | \#[^\r\n]* | /\*.*?\*/
    | ( {_WORD} | <-[>@]? | @?-> | [-@]-@ | @?-- | {_QUOTED}"?
      | (?<==)\s*<(?:[^<>]|<[^<>]*>)*+> | /\*.* | \S )""",
    re.VERBOSE | re.DOTALL,
)
_ARROWS = frozenset(("->", "<-", "<->", "--", "@->", "<-@", "@-@", "--@", "@--"))
_INDEX = "0123456789_"
_KINDS = frozenset(("dag", "pdag", "mag", "pag", "digraph", "graph"))
_KEYWORDS = _KINDS | {"strict", "subgraph", "node", "edge"}
# `A o-> B` is an edge of a PAG, and would otherwise declare `A` and an edge from a node `o`.
_CIRCLE = "[oO°∘○◦⚬]"
_CIRCLE_EDGE = re.compile(
    rf"{_CIRCLE}-(?:[>-]|{_CIRCLE}(?!{_LETTER}))|[<-]-{_CIRCLE}(?=[ \t]+(?:{_LETTER}|\"))"
)
_is_word = re.compile(_WORD).fullmatch
_is_name = re.compile(f'{_WORD}|"').match  # a word, or a name in quotes


def quoted(name: str) -> str:
    """A name as dagitty and Graphviz both read it."""
    if "\n" in name or "\r" in name:
        raise FormatError(f"The name {name!r} has a line break, so it cannot be written.")
    if name.isascii() and name.isidentifier() and name.lower() not in _KEYWORDS:
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def no_pag(edge: str) -> FormatError:
    """The error for an edge with a circle at an end."""
    return FormatError(
        f"{edge} is an edge of a partial ancestral graph (PAG), which stands for many causal "
        f"graphs. Write one of those graphs, with ->, <- and <->."
    )


class EdgeStatement(NamedTuple):
    """Edges from each of `left` to each of `right`. `at` is the place of the arrow's token."""

    left: list[str]
    arrow: str
    right: list[str]
    attributes: Attributes
    at: int


@dataclass
class _Scope:
    """A graph or subgraph, with the default attributes that it sets for "node" and "edge"."""

    outer: "_Scope | None" = None
    depth: int = 0
    members: list[str] = field(default_factory=list)
    defaults: dict[str, Attributes] = field(default_factory=dict)
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)

    def inner(self) -> "_Scope":
        return _Scope(self, self.depth + 1)

    def default(self, kind: str) -> Attributes:
        return (self.outer.default(kind) if self.outer else {}) | self.defaults.get(kind, {})


class Statements:
    """What a text declares, before any causal meaning is given to it.

    `kind` is the word before the outer braces, `nodes` has the names in order of first mention,
    and `settings` has each list of node attributes with the place of its token.
    """

    def __init__(self, text: str) -> None:
        self.kind = "dag"
        self.nodes: dict[str, None] = {}
        self.settings: list[tuple[str, Attributes, int]] = []
        self.links: list[EdgeStatement] = []
        self._text = text.removeprefix("\ufeff")
        self._tokens: list[str] = [*filter(None, _TOKEN.findall(self._text)), "", "", "", ""]
        self._at = 0
        self._edges = 0
        self._bare: set[str] = set()
        self._keywords: dict[str, int] = {}
        self._refuse_circles()
        if self._header():
            self._group(_Scope(depth=1))
        else:
            self._statements(_Scope())
        while self._take(";"):
            pass
        if self._tokens[self._at]:
            raise self._expected("the end of the graph")
        for word, at in self._keywords.items():
            if word in self.nodes and not self._is_dot:
                raise self.error(at, f"'{word} [' sets defaults. For the node, write \"{word}\" [.")

    def error(self, at: int, message: str) -> MarkovError:
        """An error on the line of a token."""
        starts = (match.start() for match in _TOKEN.finditer(self._text) if match[1])
        offset = next(islice(starts, at, None), len(self._text.rstrip()))
        return error_on(line_at(self._text, offset), message)

    def _expected(self, what: str) -> MarkovError:
        token = self._tokens[self._at]
        found = repr(token[:30]) if token else "the end of the text"
        advice = " Edges are ->, <- and <->. Put double quotes around a name with such characters."
        stray = token and token not in _ARROWS and token not in "{}[];,=" and not _is_word(token)
        return self.error(self._at, f"expected {what}, but found {found}.{advice if stray else ''}")

    @property
    def _is_dot(self) -> bool:
        return self.kind in ("digraph", "graph")

    def _take(self, token: str) -> bool:
        found = self._tokens[self._at] == token
        self._at += found
        return found

    def _refuse_circles(self) -> None:
        text = self._text
        if not _CIRCLE_EDGE.search(text):
            return
        starts = {match.start() for match in _TOKEN.finditer(text) if match[1]}
        for edge in _CIRCLE_EDGE.finditer(text):
            at = edge.start()
            before = text[max(0, at - 80) : at]
            follows_name = re.search(r"[^\s;,{>-][ \t]+\Z", before)
            # In `x->y o->z` no arrow has spaces, so the `o` is a node.
            is_node = re.search(r">\S+[ \t]+\Z", before) and re.match(r"\w->\S", text[at : at + 4])
            if at in starts and follows_name and not is_node:
                raise error_on(line_at(text, at), no_pag(edge[0]))

    def _header(self) -> bool:
        start = int(self._tokens[0].lower() == "strict")
        kind, *rest = self._tokens[start : start + 3]
        if kind.lower() not in _KINDS or rest[0] in (*_ARROWS, "[", ";", ""):
            return False
        if "{" not in rest:
            raise self.error(start, f"expected '{{' after {kind!r} and at most one name.")
        self.kind, self._at = kind.lower(), start + 1 + rest.index("{")
        return True

    def _word(self, what: str) -> str:
        token = self._tokens[self._at]
        if _is_word(token):
            self._at += 1
            return token
        text = ""
        while token.startswith('"'):
            if not re.fullmatch(_QUOTED + '"', token, re.DOTALL):
                raise self.error(self._at, "a quote is opened and never closed.")
            text += re.sub(r'\\(?:(["\\])|\r\n?|\n)', r"\1", token[1:-1])
            self._at += 1
            if not self._take("+"):
                return text
            token = self._tokens[self._at]
        raise self._expected(what)

    def _attributes(self) -> Attributes:
        attributes: Attributes = {}
        while self._take("["):
            while not self._take("]"):
                key = self._word("an attribute or ']'").lower()
                attributes[key] = self._value() if self._take("=") else None
                while self._take(",") or self._take(";"):
                    pass
        return attributes

    def _value(self) -> str:
        token = self._tokens[self._at]
        if token.lstrip().startswith("<") and token.endswith(">"):  # an HTML label
            self._at += 1
            return token
        return self._word("a value")

    def _node(self, scope: _Scope) -> str:
        at = self._at
        token = self._tokens[at]
        if token in self._bare and self._tokens[at + 1] != ":":  # most names have been seen before
            self._at += 1
            return token
        name = self._word("a name")
        if name == token:
            self._bare.add(name)
        if name not in self.nodes:
            if not name or "\n" in name or "\r" in name:
                raise self.error(at, "a name is empty or runs past its line. Check the quotes.")
            self.nodes[name] = None
            if defaults := scope.default("node"):
                self.settings.append((name, defaults, at))
        while self._tokens[self._at] == ":" and self._is_dot:
            self._at += 1
            self._word("a port")
        return name

    def _group(self, scope: _Scope) -> list[str]:
        opening = self._at
        if scope.depth > MAX_DEPTH + 1:
            raise self.error(opening, f"groups are nested deeper than the limit of {MAX_DEPTH}.")
        if not self._take("{"):
            raise self._expected("'{'")
        self._statements(scope)
        if not self._take("}"):
            raise self.error(opening, "this '{' is never closed. Add the '}'.")
        return list(dict.fromkeys(scope.members))

    def _operand(self, scope: _Scope) -> list[str]:
        tokens, at = self._tokens, self._at
        if tokens[at] == "{":
            return self._group(scope.inner())
        if tokens[at].lower() == "subgraph" and tokens[at + 1] not in _ARROWS:
            self._at += 1
            if tokens[at + 1] == "{":
                return self._group(scope.inner())
            # A subgraph that is opened again keeps its members and its defaults.
            name = self._word("the name of the subgraph")
            return self._group(scope.subgraphs.setdefault(name, scope.inner()))
        names = [self._node(scope)]
        while tokens[self._at] == "," and self._is_dot:  # Graphviz reads `a, b` as `{a b}`
            self._at += 1
            if tokens[self._at] not in ("}", ";"):
                names.append(self._node(scope))
        return names

    def _statements(self, scope: _Scope) -> None:
        """Read up to a closing brace."""
        tokens = self._tokens
        was_chain = False
        while (token := tokens[self._at]) not in ("", "}"):
            start = self._at
            following = tokens[start + 1]
            if token in (";", ","):
                self._at += 1
            elif following == "{" and token.lower() in _KINDS:
                raise self.error(
                    start,
                    f"there is text before '{token} {{'. Remove it, or make it a comment with #.",
                )
            elif following == "=":
                self._graph_attribute()
            elif following == "[" and token.lower() in ("graph", "node", "edge"):
                self._defaults(scope)
            else:
                is_chain = self._chain(scope)
                if tokens[start - 1] == "," and is_chain != was_chain:
                    raise self.error(
                        start,
                        "a comma between an edge and a name is ambiguous. Write a group, as in "
                        "X -> {A B}, or end the statement with ';'.",
                    )
                if token == "{" and not is_chain and not was_chain:
                    self._refuse_misspelt_header(start, scope)
                if scope.depth == 0 and (is_chain or was_chain):
                    self._refuse_split_name(start)
                was_chain = is_chain

    def _graph_attribute(self) -> None:
        key = self._word("a name")
        self._at += 1
        self._value()
        first, second = self._tokens[self._at : self._at + 2]
        if first == "," and re.match(r"-?\.?\d", second):  # `size=7,5` would declare a node `5`
            raise self.error(self._at, f"put double quotes around the whole value of {key!r}.")

    def _defaults(self, scope: _Scope) -> None:
        """Read `node [...]` and its like. Outside DOT, a mark or a position makes it a node."""
        start, word = self._at, self._tokens[self._at]
        self._at += 1
        own = self._attributes()
        if not self._is_dot and ("pos" in own or None in own.values()):
            self._at = start
            self._chain(scope)
        else:
            self._keywords[word] = start
            scope.defaults.setdefault(word.lower(), {}).update(own)

    def _refuse_misspelt_header(self, brace: int, scope: _Scope) -> None:
        """The words before the group in `diagraph G { A -> B }` are not meant as nodes."""
        words = [*takewhile(_is_name, reversed(self._tokens[max(0, brace - 2) : brace]))]
        if scope.depth == 0 and words and self._tokens[self._at - 1] == "}":
            header = " ".join(reversed(words))
            raise self.error(brace - 1, f"'{header} {{' is no header. Write dag {{ or digraph {{.")
        for word in words:
            if get_close_matches(word.lower(), ["subgraph"], cutoff=0.85):
                raise self.error(brace - 1, f"expected 'subgraph', but found {word!r}.")

    @cached_property
    def _spaced(self) -> set[tuple[str, str]]:
        """The pairs of words that have only spaces between them."""
        return set(re.findall(rf"({_WORD})(?=[ \t]+({_WORD})|)", self._text))

    def _refuse_split_name(self, start: int) -> None:
        """`X -> blood pressure -> Y` is two edges to dagitty, and rarely to whoever typed it."""
        first, second = pair = self._tokens[start - 1], self._tokens[start]
        are_symbols = len(first.rstrip(_INDEX)) <= 2 and len(second.rstrip(_INDEX)) <= 2  # Y, x_100
        if first != second and not are_symbols and _is_word(first) and pair in self._spaced:
            raise self.error(
                start,
                f"'{first} {second}' may be one name or two. Put double quotes around a name "
                f"with spaces, or ';' between statements.",
            )

    def _chain(self, scope: _Scope) -> bool:
        """Read one statement, add its nodes to the scope, and tell whether it had an arrow."""
        tokens = self._tokens
        left = self._operand(scope)
        scope.members += left
        attributes = None
        while tokens[at := self._at] in _ARROWS:
            self._at += 1
            right = self._operand(scope)
            self._edges += len(left) * len(right)
            if self._edges > MAX_EDGES:
                raise TooLargeError(f"The graph has more than the limit of {MAX_EDGES:,} edges.")
            attributes = scope.default("edge") if attributes is None else attributes
            self.links.append(EdgeStatement(left, tokens[at], right, attributes, at))
            scope.members += right
            left = right
        if tokens[at] == "[":
            own = self._attributes()
            if attributes is None:
                self.settings += [(name, own, at) for name in left]
            else:
                attributes.update(own)  # shared by every link of the chain
        return attributes is not None
