"""From a scan to its label map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from ..errors import InputError
from ..measure.columns import measure_columns
from ..measure.fovea import find_fovea
from ..scan import Geometry, Scan
from ..segmentation import Label, ModelRun, Segmentation, paint
from . import band, devices, weights
from .band import BRUCH, ELM, HFL_BOTTOM, HFL_TOP, ILM, Floats
from .fusion import fuse
from .specialist import hfl_borders
from .tracing import Trace, trace
from .weights import Model

Progress = Callable[[int, int], None]

# The top and bottom of each of LAYERS.
LAYER_BORDERS = ((HFL_TOP, HFL_BOTTOM), (HFL_BOTTOM, ELM), (HFL_TOP, ELM), (ILM, BRUCH))
# Where a border lies within its blurred edge is a convention, good to half a row at each side of a layer.
CONVENTION_UM = band.ROW_UM * np.sqrt(0.5)

PAINTED = [ILM, HFL_TOP, HFL_BOTTOM, ELM, BRUCH]
_STRAY_ROWS = 3  # a specialist's HFL that lies further outside the ILM or the ELM is doubtful
_MARGIN_COLUMNS = 2  # doubt reaches this far past a lesion
_SHORTEST_COLUMNS = 5  # a shorter island between doubts is doubtful too


@dataclass(frozen=True, eq=False)
class Reading:
    """The borders of a whole scan, before they are painted. Columns are the trace's."""

    trace: Trace
    doubtful: NDArray[np.bool_]
    absent: NDArray[np.bool_]
    fovea_mm: tuple[float, float] | None


def segment(
    scan: Scan,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Segmentation:
    """Label a scan's layers, with the shipped weights unless `model` names another file.

    `progress` is called with the B-scans done and their number. If a GPU fails, the CPU takes over.
    """
    scan.known_geometry()
    path, chosen = Path(model or weights.SHIPPED), devices.choose(device)
    stamp = path.stat().st_mtime_ns if path.exists() else None
    try:
        return segment_with(_ready(path, stamp, chosen), scan, progress)
    except RuntimeError as error:
        if chosen.type == "cpu":
            raise
        cause = "ran out of memory" if isinstance(error, torch.OutOfMemoryError) else "failed"
    result = segment_with(_ready(path, stamp, torch.device("cpu")), scan, progress)
    assert result.run
    return replace(result, run=replace(result.run, notes=(f"The GPU {cause}, so the model ran on the CPU.",)))


@lru_cache(2)
def _ready(path: Path, stamp: int | None, device: torch.device) -> Model:
    return weights.load(path).for_inference(device)


def segment_with(model: Model, scan: Scan, progress: Progress | None = None) -> Segmentation:
    """`segment`, with a model that is already loaded."""
    return label(model, scan, read(model, scan, None if model.specialist else progress), progress)


def label(
    model: Model,
    scan: Scan,
    reading: Reading,
    progress: Progress | None = None,
    tilted: Sequence[NDArray[np.uint8]] = (),
) -> Segmentation:
    """Paint a reading, with any specialist's HFL. `tilted` is aligned, and for a directional U-Net."""
    if model.specialist and model.specialist.config.inputs != 1 + len(tilted):
        raise InputError(
            "This model needs four tilted scans beside each standard one. Only `evaluate` can give it those,"
            " from a manifest that lists them."
        )
    geometry = scan.known_geometry()
    count, rows, columns = geometry.shape
    borders = scan_borders(geometry, reading.trace, reading.absent)
    doubted = band.stretch(reading.doubtful.astype(np.float32), columns) > 0.5
    if model.specialist:
        for index, lines in enumerate(borders):
            pictures = [volume[index] for volume in (scan.pixels, *tilted)]
            found = hfl_borders(model.specialist, pictures, geometry, lines[HFL_TOP])
            lines[[HFL_TOP, HFL_BOTTOM]] = found.clip(lines[ILM], lines[ELM])
            doubted[index] |= np.abs(lines[[HFL_TOP, HFL_BOTTOM]] - found).max(axis=0) > _STRAY_ROWS
            if progress:
                progress(index + 1, count)
    labels = _paint(borders, doubted, rows)
    uncertainty_um = None
    if model.interval_scale.isfinite().all():
        half_width_um = model.interval_scale.cpu().numpy()[:, None, None] * layer_spread_um(reading.trace)
        uncertainty_um = band.stretch(np.hypot(half_width_um, CONVENTION_UM).astype(np.float32), columns)
    return Segmentation(
        labels, "layers", labels.copy(), uncertainty_um, ModelRun(model.sha256, model.device.type)
    )


def layer_spread_um(traced: Trace) -> Floats:
    """The posterior's standard deviation of each layer's thickness, (LAYERS, B-scan, column)."""
    return band.ROW_UM * np.array(
        [np.hypot(*traced.spread[:, pair].swapaxes(0, 1)) for pair in LAYER_BORDERS]
    )


def read(model: Model, scan: Scan, progress: Progress | None = None) -> Reading:
    """Trace each B-scan, decide what can't be measured, and fuse the rest about the fovea."""
    geometry = scan.known_geometry()
    count, rows, columns = geometry.shape
    budget = devices.batch_columns(model.device)
    size = max(round(budget * band.COLUMN_UM / (columns * geometry.lateral_um)), 1)
    traces = []
    for start in range(0, count, size):
        batch = scan.pixels[start : start + size]
        traces.append(
            trace(model, [band.working_image(b, geometry.lateral_um, geometry.axial_um) for b in batch])
        )
        if progress:
            progress(start + len(batch), count)
    traced = Trace.join(traces)

    absent = traced.absence > 0.5
    absent[list(scan.missing_bscans)] = True
    doubtful = _widen(absent | (traced.doubt > 0.5))

    grid = replace(geometry, shape=(count, rows, absent.shape[1]))
    coarse = replace(scan, pixels=np.broadcast_to(np.uint8(0), grid.shape), geometry=grid)
    draft = Segmentation(_paint(scan_borders(grid, traced, absent), doubtful, rows))
    fovea = find_fovea(coarse, measure_columns(coarse, draft))
    fovea_mm = fovea.position_mm if fovea else None
    return Reading(fuse(traced, ~doubtful, grid, fovea_mm), doubtful, absent, fovea_mm)


def _widen(doubtful: NDArray[np.bool_]) -> NDArray[np.bool_]:
    reach = _MARGIN_COLUMNS + _SHORTEST_COLUMNS // 2
    wide = ndimage.maximum_filter1d(doubtful, 2 * reach + 1, mode="nearest")
    return ndimage.minimum_filter1d(wide, _SHORTEST_COLUMNS, mode="nearest")


def scan_borders(geometry: Geometry, traced: Trace, absent: NDArray[np.bool_]) -> Floats:
    """The trace's borders in the rows and columns of `geometry`; NaN where there is no retina."""
    _, rows, columns = geometry.shape
    borders = band.stretch(np.where(absent[:, None], np.nan, traced.borders), columns)
    return borders * (rows / band.working_rows(rows, geometry.axial_um))


def _paint(borders: Floats, doubted: NDArray[np.bool_], rows: int) -> NDArray[np.uint8]:
    # A doubtful column needs a pixel of HFL to carry its label.
    least = np.rint(borders[:, HFL_TOP]) + doubted
    borders[:, HFL_BOTTOM] = np.maximum(borders[:, HFL_BOTTOM], least)
    labels = paint(borders[:, PAINTED], rows)
    for bscan, at in zip(labels, doubted, strict=True):
        if at.any():
            bscan[(bscan == Label.HFL.value) & at] = Label.DOUBTFUL
    return labels
