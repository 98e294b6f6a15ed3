"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from markovcat.data.database import DuckDBTable
from markovcat.data.files.delimited import read_delimited
from markovcat.data.files.layout import MAX_LINES_ABOVE_HEADER, names_in_row
from markovcat.data.files.text import TextFile
from markovcat.data.options import Options
from markovcat.errors import FormatError, MarkovError
from markovcat.names import listing, unknown
from markovcat.optional import optional

calamine = optional("python_calamine", "files")


def _rows(book: Any, sheet: str, merges: bool) -> list[list[Any]]:
    """The cells of a sheet. One that is merged over several rows holds for each of them."""
    cells = book.get_sheet_by_name(sheet, load_merged_cells=merges)
    rows: list[list[Any]] = cells.to_python(skip_empty_area=False)
    if merges:
        for (top, left), (bottom, _) in cells.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _refuse_merged_rows(path: Path) -> None:
    """calamine does not report the merges of ODS, whose lower rows would count as missing."""
    with ZipFile(path) as archive:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise FormatError(
                f"{path} has cells that are merged over several rows. Fill in each row, or save "
                f"it as .xlsx."
            )


def _read_sheet(
    path: Path, sheet: str | None, wanted: Collection[str]
) -> tuple[str, list[list[Any]]]:
    """The sheet of that name, or else the one visible sheet that names the most wanted columns."""
    with calamine.CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names, f"in {path}")
        visible = [
            entry.name
            for entry in book.sheets_metadata
            if entry.visible == calamine.SheetVisibleEnum.Visible
            and entry.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        if not (merges := path.suffix.lower() != ".ods"):
            _refuse_merged_rows(path)
        sheets = {name: _rows(book, name, merges) for name in ([sheet] if sheet else visible)}
    names = names_in_row(wanted)
    named = {
        name: max(len(names_in_row(row) & names) for row in rows[: MAX_LINES_ABOVE_HEADER + 1])
        for name, rows in sheets.items()
        if rows
    }
    best = [name for name in named if named[name] == max(named.values())]
    if not best:
        raise FormatError(f"{path} is empty. Give a table with a row of column names.")
    if len(best) > 1 and named[best[0]]:
        raise MarkovError(
            f"The sheets {listing(best)} of {path} may each be the data. Name one after the "
            f"path, as in {f'{path}#{best[0]}'!r}."
        )
    return best[0], sheets[best[0]]


def _text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return " ".join(str(cell).splitlines())  # so that a message's line is the sheet's row


def read_workbook(
    path: Path, sheet: str | None, wanted: Collection[str], options: Options
) -> DuckDBTable:
    """The wanted columns of one sheet."""
    try:
        sheet, rows = _read_sheet(path, sheet, wanted)
    except (calamine.CalamineError, BadZipFile, KeyError, OSError) as error:
        raise FormatError(f"Cannot read {path} as a workbook: {error}. Save it again.") from error
    with TemporaryDirectory(prefix="markovcat-") as folder:
        file = TextFile(Path(folder, "sheet.csv"), "utf-8", f"{path}#{sheet}")
        with file.open("wt") as text:
            writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerows([_text(cell, options.decimal) for cell in row] for row in rows)
        return read_delimited(file, wanted, options)
