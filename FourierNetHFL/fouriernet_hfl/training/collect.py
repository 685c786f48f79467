"""Writing a data set: from scans corrected in Slicer, or from simulated eyes. This needs no torch."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..manifest import read_manifest
from ..measure.etdrs import QUADRANTS
from ..report.tables import write_csv
from ..results.provenance import scan_sha256
from ..results.seg_nrrd import write_seg_nrrd
from ..results.staging import writing
from ..scan import Eye, Scan
from ..segmentation import Label, Segmentation
from ..volume_file import write_scan
from .dataset import MANIFEST_FILE

_COLUMNS = ("scan", "segmentation", "subject", "split")
_FIRST_SEED = 200_000  # apart from the eyes that calibrate and test the shipped weights
_TILT_MM = 1.6
_PUPILS = dict(zip(QUADRANTS, [(0, -1), (0, 1), (1, 0), (-1, 0)], strict=True))


@contextmanager
def working_folder(folder: Path) -> Iterator[None]:
    """Make a folder to write in, and remove it again if nothing came of that."""
    is_new = not folder.exists()
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            yield
    finally:
        if is_new and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def add_to_training_set(folder: str | Path, scan: Scan, segmentation: Segmentation, subject: str) -> Path:
    """Add a scan to the folder's manifest, and return that. Adding a scan again replaces its labels.

    `subject` is any code that is the same for all scans of one person.
    """
    folder, subject = Path(folder), subject.strip()
    if not re.fullmatch(r"\w[\w .-]*", subject):
        raise InputError(
            "Give a code for the person in letters and digits, such as P017. It is not their name."
        )
    if not (segmentation.labels == Label.HFL.value).any():
        raise InputError("The segmentation holds no HFL, so there is nothing to learn from it.")
    manifest, name = folder / MANIFEST_FILE, scan_sha256(scan)[:12]
    with working_folder(folder):
        listed = read_manifest(manifest) if manifest.exists() else []
        again = next((row for row in listed if row.scan.name == f"{name}.nrrd"), None)
        if again and again.subject.casefold() != subject.casefold():
            raise InputError(f"This scan is in the training set under another subject, on line {again.line}.")
        cells = _write(folder, name, scan, segmentation) | {"subject": subject}
        if not again:
            _append(manifest, cells)
    return manifest


def simulate_dataset(
    folder: Path, eyes: int, directional: bool, bscans: int, progress: Callable[[int, int], None]
) -> Path:
    """One eye a person, split as in the paper: a half to train on, a sixth to validate, a third to test."""
    from ..simulate import simulate_scan

    manifest = folder / MANIFEST_FILE
    if manifest.exists():
        raise InputError(f"DATA already holds a {MANIFEST_FILE}. Give a new folder.")
    tests, validations = (max(round(eyes / part), 1) * (eyes >= 3) for part in (3, 6))
    splits = ["train"] * (eyes - tests - validations) + ["validation"] * validations + ["test"] * tests
    rows = []
    with working_folder(folder):
        for index, split in enumerate(splits):
            name, seed = f"eye{index + 1:03}", _FIRST_SEED + index
            eye: Eye = "OS" if index % 2 else "OD"
            nasal_mm, inferior_mm = np.random.default_rng(seed).normal(0, 0.25, 2)
            simulated = simulate_scan(seed, eye, bscans, pupil_mm=(nasal_mm, inferior_mm))
            row = _write(folder, name, simulated.scan, Segmentation(simulated.labels))
            row |= {"subject": name, "split": split}
            for visit, (side, (x, y)) in enumerate(_PUPILS.items() if directional else (), 1):
                row[side] = f"{name}-{side}.nrrd"
                tilted = simulate_scan(seed, eye, bscans, pupil_mm=(_TILT_MM * x, _TILT_MM * y), visit=visit)
                write_scan(tilted.scan, folder / row[side])
            rows.append(row)
            progress(index + 1, eyes)
        write_csv(manifest, list(rows[0]), [list(row.values()) for row in rows])
    return manifest


def _append(manifest: Path, cells: dict[str, str]) -> None:
    """The manifest keeps the separator and the further columns that a spreadsheet gave it."""
    if not manifest.exists():
        write_csv(manifest, _COLUMNS, [])
    text = manifest.read_text(encoding="utf-8-sig")
    header = re.search(r'^"?scan"?([,;\t|])"?segmentation"?\1"?subject\b', text, re.IGNORECASE | re.MULTILINE)
    if header is None:
        raise InputError(
            "The manifest's first columns must be scan, segmentation and subject. Move them back."
        )
    with manifest.open("a", encoding="utf-8", newline="") as file:
        file.write("\r\n" * (not text.endswith("\n")) + header[1].join(cells.values()) + "\r\n")


def _write(folder: Path, name: str, scan: Scan, segmentation: Segmentation) -> dict[str, str]:
    cells = {"scan": f"{name}.nrrd", "segmentation": f"{name}.seg.nrrd"}
    write_scan(scan, folder / cells["scan"])
    write_seg_nrrd(folder / cells["segmentation"], scan.known_geometry(), segmentation)
    return cells
