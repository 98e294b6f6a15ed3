"""What is no data among the rows of a CSV file: headers, units, notes and totals.

Only the rest of a column can tell, so these checks run on the table that DuckDB has loaded.
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from markovcat.data.cells import is_number, is_word
from markovcat.data.files.rows import RowReader
from markovcat.data.files.text import COMMENT_MARKS
from markovcat.data.options import Options
from markovcat.data.source import MAX_STATES, column_name
from markovcat.errors import FormatError
from markovcat.keywords import keyword
from markovcat.names import listing, state_key

FEWEST_ROWS, MOST_ROWS = 4, 500  # that show what a column is like
HEADER_ROWS = 3  # the most that are taken to stand between the names and the data
MANY_ROWS = 20  # among which a rare state seldom shares its row with another

_BLANKS = " \t\ufeff"
_FOOTER = re.compile(
    r"((grand )?totals?|sum|mean|average|median|sd):?|n ?=.*|(sources?|notes?):.*", re.IGNORECASE
)
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?[-\d.,]+|[\d.,]+\+")  # a value such as <5 or 3+, and no unit
# There is no note in "C# user" or "item #3".
_NOTE = re.compile(r"(?:^|\s|(?<=\d)|(?<=\w\w))(?:#|//)(?! *+\d*$) ?")
# Each of these tests spares most cells the slower one after it.
_MAY_BE_WORD = """CASE
    WHEN cell >= ':' THEN true
    WHEN strlen(cell) = 1 THEN cell < '0'
    WHEN try_cast(cell AS DOUBLE) IS NOT NULL THEN false
    ELSE NOT regexp_full_match(cell, '-?[0-9][0-9., ]*')
END"""


class Word(NamedTuple):
    rows: int
    first: int  # its first row, from 0


def _cell(place: int) -> str:
    return f"coalesce(trim(c{place}, '{_BLANKS}'), '')"


def _has_headings(row: Sequence[str], others: Sequence[Sequence[str]], first: bool) -> bool:
    """Whether the words of a row head their columns, whatever numbers stand beside them.

    That takes two among numbers. In the first row any two new ones do.
    """
    columns = [(text, column) for text, column in zip(row, zip(*others)) if is_word(text)]
    if first:
        words = {t for t, cells in columns if _new_cells([t], [*zip(cells)], False)}
    else:
        words = {t for t, c in columns if any(map(is_number, c)) and not any(map(is_word, c))}
    return len(others) >= MANY_ROWS and len(words) > 1


def _new_cells(row: Sequence[str], others: Sequence[Sequence[str]], outermost: bool) -> int:
    """How many cells of a row are new to their columns. 0 if one is usual, or no word is new.

    A new word says nothing in a column of names, nor does an empty cell among other empty ones.
    """
    words = rest = 0
    for text, column in zip(row, zip(*others)):
        counts = Counter(column)
        rare = [cell for cell, count in counts.items() if count == 1]
        lengths = map(len, filter(is_number, rare))  # ids and ages are often new, but not longer
        if is_word(text):
            if text in counts:
                return 0
            words += 20 * sum(map(is_word, rare)) <= len(column)
        elif is_number(text) and (text in counts or any(len(text) < 2 + n for n in lengths)):
            return 0
        else:
            rest += outermost or text not in counts
    return words + rest if words and len(others) >= FEWEST_ROWS else 0


class LoadedRows:
    """The table `data`, of `size` rows. It has the first column and those at `places`.

    One pass over each of the latter gives its `words`, the cells that are no numbers. For a column
    of states it also gives the `counts` of all its cells.
    """

    def __init__(
        self, connection: Any, reader: RowReader, places: list[int], size: int, options: Options
    ) -> None:
        self.connection, self.reader, self.size, self.options = connection, reader, size, options
        self.header, self.label = [name.strip() for name in reader.layout.header], reader.file.label
        self.counts: dict[int, dict[str | None, int]] = {}
        self.words = {place: self._words(place) for place in places}
        self.loaded = sorted({0, *places})
        self.cells = ", ".join(map(_cell, self.loaded))

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        return list(self.connection.execute(query, values).fetchall())

    def _words(self, place: int) -> dict[str, Word]:
        states = self.options.discrete and self.header[place] not in self.options.design
        found = self._rows(
            f"""SELECT c{place} AS cell, count(*), min(rowid) FROM data
            WHERE {states or _MAY_BE_WORD} GROUP BY 1 LIMIT {MAX_STATES + 1}"""
        )
        self.counts[place] = {cell: rows for cell, rows, _ in found if states}
        words: dict[str, Word] = {}
        for cell, rows, first in sorted(found, key=itemgetter(2)):
            if cell and not is_number(text := cell.strip(_BLANKS)):
                before = words.get(text, Word(0, first))
                words[text] = Word(before.rows + rows, before.first)
        return words

    def _drop(self, condition: str, value: object) -> None:
        self._rows(f"DELETE FROM data WHERE {condition} = ?", value)
        self.words = {place: self._words(place) for place in self.words}

    def is_regular(self) -> bool:
        """Whether no row is blank or a comment, and no cell has kept its quotes."""
        if any('"' in text for words in self.words.values() for text in words):
            return False
        odd_start = "c0 IS NULL OR c0 < '0' OR c0 > '~' OR c0 BETWEEN '`' AND '`~'"
        fault = f"concat({self.cells}) = '' OR regexp_matches({_cell(0)}, ?)"
        query = f"FROM data WHERE ({odd_start}) AND ({fault}) LIMIT 1"
        return not self._rows(query, f'^("|{"|".join(COMMENT_MARKS)})')

    def drop_repeated_headers(self) -> None:
        """Joined files repeat the header. Such rows are data if the names are states too."""
        names, own = set(self.header), [self.header[place] for place in self.loaded]
        counts = [sum(words[n].rows for n in names & words.keys()) for words in self.words.values()]
        if not any(counts):
            return
        query = f"SELECT {self.cells}, count(*) FROM data WHERE list_has_all(?, [{self.cells}])"
        found = {row[:-1]: row[-1] for row in self._rows(f"{query} GROUP BY ALL", list(names))}
        rows = sum(found.values())
        # Among words, single letters may well be states, and so may the name of an only column.
        unique = set(counts) == {rows} and len(own) > 1 and max(map(len, own)) > 1
        among_numbers = any(
            count == rows and not any(map(is_word, words.keys() - names))
            for count, words in zip(counts, self.words.values())
        )
        if not (0 < rows < self.size and (unique or among_numbers)):
            return
        if found.keys() != {tuple(own)}:
            raise FormatError(
                f"{self.label} repeats its header with the columns in another order. Put the "
                f"files that were joined in one order."
            )
        self._drop(f"[{self.cells}]", own)

    def _is_listed(self, place: int) -> bool:
        return column_name(self.header[place]) in self.options.states

    def _unexplained(self, place: int) -> dict[str, Word]:
        """The words of a column, less those that the user has accounted for."""
        words = {} if self._is_listed(place) else self.words.get(place, {})
        missing = self.options.missing or ()
        return {t: word for t, word in words.items() if is_word(t) and state_key(t) not in missing}

    def _remedy(self, place: int) -> str:
        states = keyword("states", {column_name(self.header[place]): [...]})
        return f"Remove it, or if it is data, list every state in {states}."

    def refuse_notes(self) -> None:
        """A note at the end of a line would make a state of its own out of the last cell."""
        last = len(self.header) - 1
        words, spaced = self._unexplained(last), set[str]()
        for text, word in words.items():
            if note := _NOTE.search(text):
                value = text[: note.start()].rstrip()
                # "Lot #A" and "Lot #B" are two states, but "yes # sure" and "yes # late" are one.
                known = value in words or value in spaced or not is_word(value)
                if (value and known) or (not value and note[0][-1] == " " and word.rows == 1):
                    raise FormatError(
                        f"In the column {self.header[last]!r} of {self.label}, {text!r} seems to "
                        f"end in a note. {self._remedy(last)}"
                    )
                spaced.update([value] if note[0] in (" # ", " // ") else [])

    def refuse_strays(self) -> None:
        """Refuse a row of words that occur nowhere else, in columns whose other cells recur."""
        words = {place: self._unexplained(place) for place in self.words}
        rare = Counter(w.first for known in words.values() for w in known.values() if w.rows == 1)
        for number in sorted({self.size - 1, *dict(rare.most_common(5)), *rare.keys() & {0}}):
            for row in self._rows(f"SELECT {self.cells} FROM data WHERE rowid = {number}"):
                filled = {p: text for p, text in zip(self.loaded, row) if p in words and text}
                if number == self.size - 1 and _FOOTER.fullmatch(row[0]) and not self._is_listed(0):
                    self._settle_footer(row[0], bool(filled))
                own = [words[p].get(text) for p, text in filled.items() if is_word(text)]
                unique = all(word and word.rows == 1 for word in own) and any(map(is_word, row))
                if unique and filled and not any(map(self._is_listed, filled)):
                    self._refuse_stray(number, row, min(filled))
                if unique and number == 0:
                    for place, text in filled.items():
                        self._refuse_unit(place, text, words[place])
        shared = Counter(word for known in words.values() for word in known.values())
        for word, columns in shared.items():
            if columns == len(words) > 1 and 1 < word.rows <= self.size / MANY_ROWS:
                self._refuse_copies(word.first)

    def _refuse_unit(self, place: int, text: str, words: dict[str, Word]) -> None:
        """A word above nothing but numbers may be their unit, whatever stands beside it."""
        on_top = all(word.rows == 1 and word.first < HEADER_ROWS for word in words.values())
        if text not in words or not on_top or _OPEN_ENDED.fullmatch(text):
            return
        query = f"SELECT count(*) FROM data WHERE rowid > 0 AND {_cell(place)} ~ '.*[0-9].*'"
        if self._rows(query)[0][0] >= FEWEST_ROWS:
            raise FormatError(
                f"The column {self.header[place]!r} of {self.label} has {text!r} in its first row "
                f"and numbers below, so that row may give units. {self._remedy(place)} If the word "
                f"stands for no value, pass {keyword('missing', [text])}."
            )

    def _refuse_copies(self, number: int) -> None:
        """A foreign header may recur. So may a rare kind, where one column fixes the others."""
        query = f"SELECT {', '.join(map(_cell, self.words))} FROM data"
        [row] = self._rows(f"{query} WHERE rowid = {number}")
        others = list(set(self._rows(f"{query} LIMIT {MOST_ROWS}")) - {row})
        if len(set(row)) == len(row) and all(len(set(c)) < len(others) for c in zip(*others)):
            [loaded] = self._rows(f"SELECT {self.cells} FROM data WHERE rowid = {number}")
            self._refuse_stray(number, loaded, min(self.words), fewest=3)

    def _settle_footer(self, text: str, has_values: bool) -> None:
        """A last row that sums up the others would count as one more observation."""
        if self._rows(f"SELECT count(*) FROM data WHERE {_cell(0)} = ?", text) != [(1,)]:
            return
        if has_values:
            raise FormatError(
                f"The last row of {self.label} starts with {text!r}, so it seems to be a note or "
                f"to add up the others. Remove it."
            )
        self._drop("rowid", self.size - 1)

    def _refuse_stray(self, number: int, row: Sequence[str], place: int, fewest: int = 2) -> None:
        """Refuse a row with at least `fewest` new cells, or with headings above numbers.

        The rows above show what is usual, or else those below a header of up to three rows.
        """
        if number >= FEWEST_ROWS:
            start, end = max(number - MOST_ROWS, 0), number
        else:
            start, end = max(number + 1, HEADER_ROWS), MOST_ROWS
        outermost = number in (0, self.size - 1)
        query = f"SELECT {self.cells} FROM data WHERE rowid >= ? AND rowid < ?"
        others: list[Any] = [other for other in self._rows(query, start, end) if other != row]
        has_headings = _has_headings(row, others, number == 0)
        if not (has_headings or _new_cells(row, others, outermost)):
            return
        # The columns that were not loaded have a say too, so the file is read again.
        rows = enumerate(islice(self.reader.rows(), max(number + 1, end)))
        near = dict(deque(((n, (self.reader.start, r)) for n, r in rows), MOST_ROWS + 1))
        cells = {n: [text.strip() for text in r] for n, (_, r) in near.items()}
        others = [cells[n] for n in cells if start <= n < end and cells[n] != cells[number]]
        if has_headings or _new_cells(cells[number], others, outermost) >= fewest:
            raise FormatError(
                f"Line {near[number][0]} of {self.label} has "
                f"{listing(filter(None, cells[number]), 4)}, unlike any other row, so it seems to "
                f"be units, a second header, the start of a second table or a note. "
                f"{self._remedy(place)}"
            )
