"""A lab's labelled B-scans, checked and written one a file, so that memory does not grow with them.

What the labels leave out, a teacher supplies: for a mask of HFL alone, the other borders and the doubt.
"""

import hashlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from ..errors import InputError
from ..model import band
from ..model.band import BRUCH, ELM, HFL_BOTTOM, HFL_TOP, ILM
from ..model.inference import Reading, read
from ..model.specialist import extent, resized
from ..model.weights import Model
from ..results.provenance import scan_sha256
from ..scan import Scan
from ..segmentation import Label, Segmentation
from .alignment import align
from .batches import BATCH, Batch, collate, recent_example
from .dataset import Item, labelled_columns
from .examples import EXACT_ROWS, Example

_LOG = logging.getLogger(__name__)
HASH_LETTERS = 12
_REHEARSED = 2  # simulated B-scans in each batch
_DISEASE = BATCH / _REHEARSED  # they hold a whole batch's lesions, or doubt would fade as rare
_STEPS_AN_EYE = 6  # between two new simulated eyes, which cost far more than augmenting old ones
_FIELDS = ("image", "borders", "spread", "doubtful", "absent")


@dataclass(frozen=True)
class Prepared:
    training: list[Path]
    validation: list[Path]
    scans: list[str]  # the start of each scan's hash
    people: int
    digest: str  # of every prepared label


@contextmanager
def prepared(
    training: list[Item], validation: list[Item], teacher: Model, folder: Path, *, crops: bool, tilted: bool
) -> Iterator[Prepared]:
    """Read every file, so that a bad one stops the run now. `folder` is deleted afterwards."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    files: dict[int, list[Path]] = {}
    scans, digest, items = [], hashlib.sha256(), training + validation
    try:
        for done, item in enumerate(items, 1):
            scan, segmentation = item.read()
            scans.append(scan_sha256(scan)[:HASH_LETTERS])
            digest.update(scans[-1].encode() + segmentation.labels.tobytes())
            if crops:
                bscans = _crops(teacher, scan, segmentation, item.read_tilted(scan) if tilted else [])
            else:
                bscans = _examples(read(teacher, scan), scan, segmentation)
            for index, arrays in enumerate(bscans):
                files.setdefault(item.number, []).append(folder / f"{item.number}-{index}.safetensors")
                packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
                files[item.number][-1].write_bytes(save(packed))
            if item.number not in files:
                raise InputError(
                    f"{item.row.segmentation}: None of its B-scans has HFL that is not doubtful."
                )
            if 10 * done // len(items) > 10 * (done - 1) // len(items):
                _LOG.info("Checked %d of %d scans", done, len(items))
        learn, check = (
            [file for item in part for file in files[item.number]] for part in (training, validation)
        )
        yield Prepared(learn, check, scans, len({item.person for item in items}), digest.hexdigest())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _crops(
    teacher: Model, scan: Scan, segmentation: Segmentation, tilted: list[Scan]
) -> Iterator[dict[str, Any]]:
    geometry, volumes = scan.known_geometry(), [scan.pixels]
    if tilted:
        reading = read(teacher, scan)
        volumes += [align(teacher, scan, reading, other) for other in tilted]
    for index, known in enumerate(labelled_columns(segmentation)):
        mask = resized((segmentation.labels[index] == Label.HFL.value) * np.uint8(255), geometry) > 127
        if mask.any() and known.any():
            yield {
                "pictures": np.array([resized(volume[index], geometry) for volume in volumes]),
                "mask": mask,
                "known": band.stretch(known.astype(float), mask.shape[1]) > 0.5,
            }


def _examples(reading: Reading, scan: Scan, segmentation: Segmentation) -> Iterator[dict[str, Any]]:
    geometry = scan.known_geometry()
    for index, known in enumerate(labelled_columns(segmentation)):
        if known.any():
            image = band.working_image(scan.pixels[index], geometry.lateral_um, geometry.axial_um)
            example = _taught(reading, index, image)
            labelled = _corrected(example, segmentation.labels[index], segmentation.kind == "layers")
            yield {name: getattr(labelled, name) for name in _FIELDS}


def _taught(reading: Reading, index: int, image: NDArray[np.uint8]) -> Example:
    borders, spread, doubt, absence = (
        band.stretch(part[index], image.shape[1]) for part in vars(reading.trace).values()
    )
    return Example(image, borders, spread.clip(EXACT_ROWS), doubt.clip(0, 1), absence.clip(0, 1))


def _corrected(example: Example, labels: NDArray[np.uint8], layered: bool) -> Example:
    """The teacher's example, overruled wherever the labels speak."""
    rows, columns = example.image.shape
    doubted = (labels == Label.DOUBTFUL.value).any(axis=0)
    given = {}
    given[HFL_TOP], given[HFL_BOTTOM] = extent(np.isin(labels, (Label.HFL, Label.DOUBTFUL)))
    if layered:
        given[ILM], _ = extent(labels == Label.INNER.value)
        given[ELM], given[BRUCH] = extent(labels == Label.OUTER.value)
    borders, spread = example.borders.copy(), example.spread.copy()
    for border, edge in given.items():
        edge = band.narrow(edge, columns) * rows / len(labels)
        known = np.isfinite(edge)
        borders[border, known], spread[border, known] = edge[known], EXACT_ROWS
    empty = np.isnan(band.narrow(given[HFL_TOP], columns))
    borders[HFL_BOTTOM, empty] = borders[HFL_TOP, empty]
    borders[: HFL_TOP + 1] = np.minimum(borders[: HFL_TOP + 1], borders[HFL_TOP])

    absent = band.narrow(np.where(labels.any(axis=0), 0.0, 1.0), columns) if layered else example.absent
    doubtful = np.maximum(
        band.narrow(doubted.astype(float), columns), absent if layered else example.doubtful
    )
    return Example(example.image, np.maximum.accumulate(borders), spread, doubtful, absent)


@dataclass(frozen=True)
class LabBatches(torch.utils.data.Dataset[Batch]):
    """A lab's B-scans, with simulated ones that keep the other layers and the doubt from being forgotten."""

    files: Sequence[Path]
    descriptors: int
    seed: int
    rehearse: bool = True

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        examples = [
            replace(recent_example(rng, self.seed, step // _STEPS_AN_EYE, disease=_DISEASE), hfl_known=False)
            for _ in range(_REHEARSED * self.rehearse)
        ]
        for index in rng.integers(len(self.files), size=BATCH - len(examples)):
            arrays: dict[str, Any] = load_file(self.files[index])
            examples.append(Example(**arrays))
        return collate(rng, self.descriptors, examples)
