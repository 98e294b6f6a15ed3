"""Names and states: the conventions that every layer shares."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

from markovcat.errors import MarkovError

Names: TypeAlias = str | Iterable[str]

_WHOLE_NUMBER = re.compile(r"-?\d+\.0+")
# Controls, line separators, marks that reorder text, and halves of a character.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


class Math(str):
    r"""A name that is typeset as mathematics, such as ``Math(r"\theta")``.

    Every other name is text, whatever characters it has.
    """

    __slots__ = ()


def as_tuple(items: Any) -> tuple[Any, ...]:
    """Read one item or several. A `str` is one item, and a set is sorted."""
    if type(items) in (tuple, list):
        return tuple(items)
    if items is None:
        return ()
    if isinstance(items, str) or not isinstance(items, Iterable):
        return (items,)
    if isinstance(items, set | frozenset):
        return tuple(sorted(items, key=lambda item: (type(item).__name__, item)))
    return tuple(items.tolist() if hasattr(items, "tolist") else items)  # not NumPy's scalars


def as_names(names: Names | None) -> tuple[str, ...]:
    """Read one name or several, none of them twice."""
    if isinstance(names, dict) and any(value is not None for value in names.values()):
        raise MarkovError(
            f"Give the names {listing(names)} without values here. Values go to `query`, or index "
            f"the table that results."
        )
    result = as_tuple(names)
    seen: set[str] = set()
    for name in result:
        if not isinstance(name, str):
            raise MarkovError(f"A name is text, but got {name!r}. Write it as {str(name)!r}.")
        if name in seen:
            raise MarkovError(f"{name!r} is named twice. Name it once.")
        seen.add(name)
    return result


def state_key(state: object) -> str:
    """The text by which a state is matched.

    >>> [state_key(state) for state in (1, 1.0, "1.0", True, "TRUE", "Yes")]
    ['1', '1', '1', 'true', 'true', 'Yes']
    """
    text = str(state)
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.partition(".")[0] if _WHOLE_NUMBER.fullmatch(text) else text


def printable(text: str) -> str:
    r"""`text` on one line, with whatever would steer a terminal spelt out.

    >>> print(printable("X\nAssuming nothing.\x1b[8m"))
    X\nAssuming nothing.\x1b[8m
    """
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more if quoted else "none"


def braced(names: Iterable[str]) -> str:
    return printable("{" + ", ".join(names) + "}")


def states_text(states: Mapping[str, object]) -> str:
    """Such as `X=1, Y=no`."""
    return ", ".join(f"{name}={state}" for name, state in states.items())


def in_words(names: Sequence[str], most: int = 8) -> str:
    """Names as a sentence lists them, cutting a long list short.

    >>> in_words("A"), in_words("ABC"), in_words("ABCDE", most=3)
    ('A', 'A, B and C', 'A, B and 3 more')
    """
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return printable(" and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])))


def independence_text(x: Iterable[str], y: Iterable[str], given: Iterable[str] = ()) -> str:
    """`X ⊥ Y | Z`. An empty side is written `∗`."""
    left, right, condition = (printable(", ".join(names)) for names in (x, y, given))
    return f"{left or '∗'} ⊥ {right or '∗'}" + (f" | {condition}" if condition else "")


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> MarkovError:
    """The error for a name that is not among `known`, with its nearest match."""
    from difflib import get_close_matches

    folded = {str(other).strip().casefold(): other for other in known}
    near = get_close_matches(str(name).strip().casefold(), folded, n=1)
    choice = f"Choose from {listing(folded.values())}." if folded else "There are none."
    advice = f"Did you mean {folded[near[0]]!r}?" if near else choice
    return MarkovError(f"Unknown {what} {name!r}{f' {where}' if where else ''}. {advice}")


def primed(name: str, taken: Set[str]) -> str:
    """`name` with as many primes as set it apart from `taken`."""
    while name in taken:
        name = type(name)(name + "′" if not isinstance(name, Math) else name + "'")
    return name


def unprimed(label: str, space: str) -> str:
    """A wire's label without the primes that set it apart. Those in its type's name are its own."""
    stem = label.rstrip("′")
    return label if stem == label else space if stem == space.rstrip("′") else stem


def wire_names(wires: Sequence[int], labels: Iterable[str]) -> dict[int, str]:
    """A name of its own for each wire. Of two with one label, the later gets the prime."""
    named = dict(sorted(zip(wires, labels)))
    return dict(zip(named, distinct([*named.values()])))


def distinct(labels: Sequence[str]) -> tuple[str, ...]:
    """Labels with primes on those that came before."""
    taken, names = set(labels), dict[str, None]()
    for label in labels:
        name = primed(label, taken) if label in names else label
        taken.add(name)
        names[name] = None
    return tuple(names)
