"""A manifest: a CSV file with a row for each scan, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import InputError
from .readers import read
from .readers.options import Options
from .scan import Eye, Scan

_SEPARATORS = ",;\t|"
# By a heading's letters alone, so that "First B-scan" and "first_bscan" are one column.
_COLUMNS = {
    **{name: name for name in ("scan", "segmentation", "subject", "visit", "group", "split", "fovea")},
    **{name: name for name in ("eye", "spacing", "series")},
    "firstbscan": "first_bscan",
    "axiallength": "axial_length_mm",
    "axiallengthmm": "axial_length_mm",
}
_PERSON = re.compile(r"(subject|patient|person|participant)[\W_]*(id|code|name|no|nr|number)?\W*")


@dataclass(frozen=True)
class ManifestRow:
    """One scan. Text that the manifest does not give is empty, and anything else None."""

    line: int  # of the file, from 1; 0 for a scan that no manifest lists
    scan: Path
    segmentation: Path | None = None
    subject: str = ""
    visit: str = ""
    group: str = ""
    split: str = ""  # in lower case
    fovea: tuple[float, float] | None = None  # fractional B-scan and column
    eye: Eye | None = None
    spacing: tuple[float, ...] | None = None  # lateral, axial and perhaps between B-scans, in µm
    first_bscan: str | None = None
    series: int | None = None
    axial_length_mm: float | None = None
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)  # other columns, by lower-case name

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that `read` and `list_series` share."""
        return {name: getattr(self, name) for name in ("eye", "spacing", "first_bscan", "axial_length_mm")}

    def read(self) -> Scan:
        """Open the scan with this row's options."""
        return read(self.scan, series=self.series, **self.options)


def read_manifest(path: str | PathLike[str]) -> list[ManifestRow]:
    """Every row, with its values checked and its paths resolved. No scan is opened."""
    path = Path(path)
    rows = [_row(line, given, path.parent) for line, given in read_table(path, "scan")]
    if not rows:
        raise InputError("The manifest lists no scans. Add a row for each below its header.")
    return rows


def with_people(rows: list[ManifestRow]) -> list[ManifestRow]:
    """Without subjects, a column such as "Patient ID" gives them. These may identify: never write them."""
    headings = [name for row in rows for name, cell in row.extra.items() if cell and _PERSON.fullmatch(name)]
    if not headings or any(row.subject for row in rows):
        return rows
    return [replace(row, subject=_words(row.extra[headings[0]])) for row in rows]


def read_table(path: Path, needed: str) -> list[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by lower-case heading.

    The header is the first line with a column named `needed`; a title above it is passed over.
    """
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except OSError as error:
        raise InputError(f"The manifest cannot be read ({error.strerror}). Check its path.") from None
    except UnicodeDecodeError:
        raise InputError("The manifest is not UTF-8 text. In Excel, save it as “CSV UTF-8”.") from None
    for start, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            header = [_column(cell.strip().strip('"')) for cell in line.split(separator)]
            if needed in header:
                return list(_rows(lines, start, separator))
    raise InputError(f"The manifest has no `{needed}` column. Put that heading above the scans' paths.")


def _column(heading: str) -> str:
    name = heading.strip().lower()
    return _COLUMNS.get(re.sub(r"[\s_()-]", "", name), name)


def _rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, dict[str, str]]]:
    """From the header's line on, without blank rows, or the header again where two tables were joined."""
    reader = csv.reader(lines[start - 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    line = start
    try:
        header = list(map(_column, next(reader)))
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"The manifest has two columns named `{twice[0]}`. Remove one.")
        line += 1
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InputError(
                    f"Line {line} of the manifest has more cells than the header. Put quotation marks"
                    " around a value that holds commas."
                )
            if any(cells) and list(map(_column, cells)) != header:
                yield line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            line = start + reader.line_num
    except csv.Error:
        raise InputError(f"Line {line} of the manifest has a stray quotation mark. Remove it.") from None


def _row(line: int, given: dict[str, str], folder: Path) -> ManifestRow:
    text = {name: given.get(name, "") for name in _COLUMNS.values()}
    try:
        if not text["scan"]:
            raise InputError("Its `scan` is empty. Give a path, or delete the row.")
        fovea = _numbers(text, "fovea", (2,), "BSCAN,ASCAN, such as 24,255.5")
        spacing = _numbers(text, "spacing", (2, 3), "LATERAL,AXIAL[,BETWEEN] in µm, such as 11.6,3.87,122")
        length = _numbers(text, "axial_length_mm", (1,), "a length in mm, such as 23.8")
        series = _numbers(text, "series", (1,), "a number that `info` lists")
        if series and not series[0].is_integer():
            raise InputError("`series` takes a whole number.")
        length_mm = length[0] if length else None
        options = Options.parse(text["eye"] or None, spacing, text["first_bscan"] or None, length_mm)
        return ManifestRow(
            line,
            scan=resolve_path(folder, text["scan"]),
            segmentation=resolve_path(folder, text["segmentation"]) if text["segmentation"] else None,
            subject=_words(text["subject"]),
            visit=_words(text["visit"]),
            group=_words(text["group"]),
            split=text["split"].lower(),
            fovea=(fovea[0], fovea[1]) if fovea else None,
            eye=options.eye,
            spacing=spacing,
            first_bscan=options.first_bscan,
            series=int(series[0]) if series else None,
            axial_length_mm=length_mm,
            extra={name: value for name, value in given.items() if name and name not in text},
        )
    except InputError as error:
        raise InputError(f"Line {line} of the manifest: {error}") from None


def _words(text: str) -> str:
    """Spelled so that what looks the same is the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def resolve_path(folder: Path, text: str) -> Path:
    """Windows separates with backslashes, and its “Copy as path” adds quotation marks."""
    if "\0" in text:
        raise InputError("A path holds a control character. Type it again.")
    return (folder / text.strip('"').replace("\\", "/")).resolve()


def _numbers(
    text: Mapping[str, str], column: str, counts: tuple[int, ...], form: str
) -> tuple[float, ...] | None:
    """A comma is a decimal mark in a lone number, and where semicolons or spaces set the numbers apart."""
    value = text[column]
    if not value:
        return None
    parts = re.split(r"\s*;\s*|\s*,\s+|\s+", value)
    if len(parts) == 1 and counts != (1,):
        parts = value.split(",")
    if len(parts) not in counts or not all(
        re.fullmatch(r"-?\d+([.,]\d*)?([eE][+-]?\d\d?)?", part) for part in parts
    ):
        raise InputError(
            f"`{column}` takes {form}; not {value!r}."
            + " With decimal commas, put spaces between the numbers." * (counts != (1,))
        )
    return tuple(float(part.replace(",", ".")) for part in parts)
