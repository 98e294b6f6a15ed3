"""The header of a CSV file as people save it, among titles, comments and blanks."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from markovcat.data.cells import is_number
from markovcat.data.files.text import TextFile, cell_reader, first_rows, is_comment, uncommented
from markovcat.data.source import column_name
from markovcat.errors import FormatError

SEPARATORS = ",;\t| "
MAX_LINES_ABOVE_HEADER = 100

_RULE = re.compile(r"(?=.*---)[-+:,;|\s]+")  # below the header of a Markdown or SQL table


class Layout(NamedTuple):
    separator: str
    header: list[str]
    line: int  # the last line of the header, from 1
    commented: bool  # whether the header is a comment, as NumPy's savetxt writes it
    row_names: bool = False  # whether R's write.table put a name before each row


def names_in_row(cells: Iterable[object]) -> set[str]:
    """The names in a row. A header is found whatever its case, so that an error can point at it."""
    return {column_name(str(cell)).casefold() for cell in set(cells)}


def _headers_at(lines: Sequence[str], start: int) -> Iterator[Layout]:
    """Each way to read a header that starts at one of the lines."""
    commented = is_comment(lines[start])
    for first in [uncommented(lines[start]), lines[start]] if commented else [lines[start]]:
        for separator in SEPARATORS:
            reader = cell_reader([first, *lines[start + 1 :]], separator)
            with suppress(csv.Error):
                yield Layout(separator, next(reader) or [""], start + reader.line_num, commented)


def _has_row_names(layout: Layout, rows: Sequence[Sequence[str]], quoted: bool) -> bool:
    """Whether each row has one cell more than the header, a first one that no other row has."""
    return (
        {len(row) for row in rows} == {len(layout.header) + 1}
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        # Without quotes, a comma too many is likelier to be a decimal comma.
        and (quoted or layout.separator in " \t")
    )


def _is_like(row: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each cell of a row is a number among numbers, or occurs in its column."""
    alike = (
        cell in column or (is_number(cell) and any(map(is_number, column)))
        for cell, *column in zip(row, *rows)
    )
    return any(row) and all(alike)


def find_layout(file: TextFile, wanted: Collection[str]) -> Layout:
    """The header is the first row that names the most wanted columns. It settles the separator."""
    names = names_in_row(wanted)

    def score(layout: Layout) -> tuple[bool, int, int]:
        named, spaced = len(names_in_row(layout.header) & names), layout.separator == " "
        # A title may mention every variable, so spaces separate only if nothing else does.
        tabular = not spaced and len(layout.header) > 1 and named > 0
        return tabular, named, -len(layout.header) if spaced else 0 if named else len(layout.header)

    lines = list(islice(file.lines(), 2 * MAX_LINES_ABOVE_HEADER))
    best, best_score, provisional = None, (False, -1, 0), False
    for start, line in enumerate(lines[: MAX_LINES_ABOVE_HEADER + 1]):
        layouts = _headers_at(lines, start) if line.strip() else ()
        layout = max(layouts, key=lambda one: (score(one), len(one.header)), default=None)
        if layout is None:
            continue
        # A comment gives way to a line that names as much, unless a row has come between them.
        if score(layout) > best_score or (provisional and score(layout)[:2] == best_score[:2]):
            best, best_score, provisional = layout, score(layout), True
        provisional = provisional and layout.commented
        if best_score[:2] == (True, len(names)) and not provisional:
            break
    if best is None:
        raise FormatError(f"{file.label} is empty. Give a table with a row of column names.")
    above = lines[: best.line - 1][-1:]
    if _RULE.fullmatch("".join(lines[best.line : best.line + 1])):
        best = best._replace(line=best.line + 1)
    body = [line for line in lines[best.line :] if line.strip() and not is_comment(line)]
    rows = first_rows([line.replace('\\"', "") for line in body], best.separator)
    if rows and _has_row_names(best, rows, quoted=body[0].startswith('"')):
        best = best._replace(header=["", *best.header], row_names=True)
    for row in first_rows(above, best.separator):
        if len(row) == len(best.header) > 1 and _is_like(row, rows):
            raise FormatError(
                f"{file.label} seems to have data above its header on line {best.line}. Move the "
                f"header to the top, or if that is no data, leave an empty line below it."
            )
    return best
