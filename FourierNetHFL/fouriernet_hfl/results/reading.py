"""Opening a segmentation: the product's own, one saved from Slicer, or another tool's plain mask."""

import math
import warnings
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from ..errors import InputError
from ..readers import itk, volume_files
from ..scan import Geometry, Scan
from ..segmentation import Kind, Label, Segmentation
from .provenance import PROVENANCE_FILE, Provenance, read_provenance, scan_sha256
from .seg_nrrd import SEGMENTATION_FILE, labels_by_name, segment_headers, tagged_kind

_PICTURES = (".png", ".tif", ".tiff", ".bmp")
_VOLUMES = {".nrrd": "NrrdImageIO", ".nii": "NiftiImageIO", ".gz": "NiftiImageIO", ".mha": "MetaImageIO"}
_MAX_SIZE = 16  # times the scan's, which leaves room for padding and for a layer to each segment
_THICKEST_ROWS = 100  # more than a whole retina
_OTHER_LAYERS = (Label.ONL, Label.INNER, Label.OUTER)
_DAMAGED = "The segmentation file is cut off, damaged or not what its name says. Save or copy it again."


def read_segmentation(path: str | Path, scan: Scan) -> Segmentation:
    """The labels of `scan` in a file, with whatever its results folder knows of their making."""
    path = Path(path)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"SEGMENTATION is not a file. Give one such as OUT/{SEGMENTATION_FILE}.")
    if suffix in _PICTURES:
        return _plain(_read_picture(path, scan), scan)
    if suffix not in _VOLUMES:
        raise InputError(
            "The segmentation's format is unknown. Give a NRRD, NIfTI, MHA, TIFF, PNG or BMP file."
        )
    volume = _read_volume(path, scan.pixels.shape)
    return _plain(volume, scan) if isinstance(volume, np.ndarray) else _named(volume, path, scan)


def _named(image: sitk.Image, path: Path, scan: Scan) -> Segmentation:
    kind = tagged_kind(segment_headers(image))
    made = read_provenance(path.parent) if kind or path.name == SEGMENTATION_FILE else None
    if made is None:
        labels = labels_by_name(image, scan.known_geometry(), None)
        return _of_kind(labels, kind)
    if made.scan_sha256 != scan_sha256(scan):
        raise InputError(
            "This segmentation was made from another scan. Give that scan or, if this is the same one in"
            " another format, copy the segmentation file out of its results folder first."
        )
    return _with_provenance(image, kind, made)


def read_folder_labels(folder: Path) -> tuple[Segmentation, Geometry]:
    """A results folder's labels as they are now, and where their voxels lie, without the scan."""
    made = read_provenance(folder)
    if made is None or not (folder / SEGMENTATION_FILE).is_file():
        raise InputError(f"The results folder lacks {SEGMENTATION_FILE} or {PROVENANCE_FILE}. Restore it.")
    image = _read_volume(folder / SEGMENTATION_FILE, made.geometry.shape)
    if isinstance(image, np.ndarray):
        raise InputError(_DAMAGED)
    return _with_provenance(image, tagged_kind(segment_headers(image)), made), made.geometry


def _with_provenance(image: sitk.Image, kind: Kind | None, made: Provenance) -> Segmentation:
    # The grid at the time of writing: a new spacing or axial length moves the scan, not its labels.
    labels = labels_by_name(image, made.geometry, made.model_labels)
    if made.model_labels is None or kind == "hfl_only":
        return _of_kind(labels, kind)
    return Segmentation(labels, "layers", made.model_labels, made.uncertainty_um, made.run)


def _plain(voxels: NDArray[np.number], scan: Scan) -> Segmentation:
    shape = scan.pixels.shape
    if voxels.ndim == 2:
        voxels = voxels[None]
    if voxels.shape != shape:
        raise _wrong_shape(voxels.shape, shape)
    if not voxels.any():
        raise InputError("The mask is empty. Give one that holds labels.")
    with np.errstate(invalid="ignore"):
        labels = voxels.astype(np.uint8)
    if np.array_equal(labels, voxels):
        if labels.max() == 255 and np.count_nonzero(labels == 255) == np.count_nonzero(labels):
            labels //= 255
        if labels.max() <= max(Label):
            _check_is_thin(labels)
            return _of_kind(labels, None)
    raise InputError(
        "The mask holds values that are not labels. Use 0 and 1 (or 255) for HFL alone; or 1 for HFL,"
        " 2 for ONL, 3 for the inner retina, 4 for the outer retina and 5 for doubtful HFL."
    )


def _check_is_thin(labels: NDArray[np.uint8]) -> None:
    """Black on white, or another tool's numbering, would otherwise be measured and learnt as HFL."""
    _, rows, columns = labels.shape
    most = max(rows / 2, _THICKEST_ROWS) * columns
    if any(np.count_nonzero(bscan == Label.HFL.value) > most for bscan in labels):
        raise InputError(
            "The mask calls over half of a B-scan HFL, so it is inverted or shows something else. Save it"
            " with 0 (black) for the background."
        )


def _of_kind(labels: NDArray[np.uint8], kind: Kind | None) -> Segmentation:
    """Only a label map that never had a kind gets one from what it holds."""
    if kind is None:
        kind = "layers" if any((labels == label.value).any() for label in _OTHER_LAYERS) else "hfl_only"
    return Segmentation(labels, kind)


def _read_volume(path: Path, wanted: tuple[int, ...]) -> sitk.Image | NDArray[np.number]:
    """An image with named segments, or else plain voxels."""
    image_io = _VOLUMES[path.suffix.lower()]
    try:
        reader = itk.read_header(path, image_io)
        if image_io == "NiftiImageIO":
            volume_files.find_series(path)  # refuses a cut-off file, which ITK would fill with zeros
        if math.prod(reader.GetSize()) * reader.GetNumberOfComponents() <= _MAX_SIZE * math.prod(wanted):
            return reader.Execute() if segment_headers(reader) else itk.read_voxels(reader)
    except (InputError, RuntimeError):
        raise InputError(_DAMAGED) from None
    raise _wrong_shape(reader.GetSize()[::-1], wanted)


def _read_picture(path: Path, scan: Scan) -> NDArray[np.number]:
    """A palette's indices are the labels. Colour counts only where it is grey."""
    pages = []
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=("PNG", "TIFF", "BMP")) as image,
        ):
            shape = (getattr(image, "n_frames", 1), image.height, image.width)
            if shape != scan.pixels.shape:
                raise _wrong_shape(shape, scan.pixels.shape)
            for page in ImageSequence.Iterator(image):
                is_grey = len(page.getbands()) == 1
                pages.append(np.atleast_3d(np.asarray(page if is_grey else page.convert("RGB"))))
        channels = np.stack(pages)
    except InputError:
        raise
    except Exception:  # Pillow reports damage with errors of many types
        raise InputError(_DAMAGED) from None
    if (channels != channels[..., :1]).any():
        raise InputError("The mask is in colour. Save it in grey, with the label as each pixel's value.")
    return channels[..., 0]


def _wrong_shape(shape: tuple[int, ...], scan_shape: tuple[int, ...]) -> InputError:
    mask, wanted = (" x ".join(map(str, sizes)) for sizes in (shape, scan_shape))
    return InputError(
        f"The mask is {mask}, but the scan is {wanted} (B-scans x rows x columns)."
        " Give a mask of the scan's size."
    )
