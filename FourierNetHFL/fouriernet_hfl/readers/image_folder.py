"""A folder with a numbered image for each B-scan. Other files in it are ignored."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..errors import InputError
from . import images, numbering
from .series import Series

_NUMBER = re.compile(r"[0-9]+")
_HEYEX_NAME = re.compile(r"[0-9A-F]{6,8}")


def find_series(files: list[Path]) -> list[Series]:
    """A series for each run of images whose names differ only in a number, in the order of those names."""
    coded = {_skeleton(file) for file in files if _HEYEX_NAME.fullmatch(file.stem.upper())}
    if len(coded) > 2:
        raise InputError(
            "These images are part of a HEYEX XML export, but its XML file is missing or damaged, and their "
            "names give no order. Copy the whole export folder, or export the scan again."
        )
    return [series for run in runs(files) for series in _series(run)]


def _skeleton(file: Path) -> str:
    return (
        _NUMBER.sub("#", file.name.casefold().removesuffix(file.suffix.casefold())) + file.suffix.casefold()
    )


def runs(files: list[Path]) -> Iterator[dict[int, Path]]:
    """Files by number. Of several numbers in a name, the one with most values counts B-scans."""
    alike: dict[str, dict[tuple[int, ...], Path]] = defaultdict(dict)
    for file in files:
        if numbers := tuple(int(digits) for digits in _NUMBER.findall(file.stem)):
            alike[_skeleton(file)][numbers] = file
    for _, named in sorted(alike.items()):
        distinct = [len(set(values)) for values in zip(*named, strict=True)]
        place = distinct.index(max(distinct))
        found: dict[tuple[int, ...], dict[int, Path]] = defaultdict(dict)
        for numbers, file in sorted(named.items()):
            others = () if distinct[place] == len(named) else numbers[:place] + numbers[place + 1 :]
            found[others][numbers[place]] = file
        yield from (dict(sorted(run.items())) for run in found.values() if len(run) > 1)


def _series(run: dict[int, Path]) -> list[Series]:
    """An image of another size, such as a fundus image that is numbered with the B-scans, is left out."""
    alone = {number: images.find_series(file)[0] for number, file in run.items()}
    if stacks := [series for series in alone.values() if series.shape[0] > 1]:
        return stacks
    sizes = {number: series.shape[1:] for number, series in alone.items()}
    size, count = Counter(sizes.values()).most_common(1)[0]
    if count < 2:
        return []
    numbers = [number for number in run if sizes[number] == size]
    if any(numbers[0] < number < numbers[-1] for number in run if sizes[number] != size):
        raise InputError("The numbered images differ in size. Keep only one scan's B-scans in the folder.")
    files = {index: run[number] for index, number in zip(numbering.places(numbers), numbers, strict=True)}
    shape = (max(files) + 1, *size)
    missing = numbering.gaps(list(files), shape[0])
    return [Series("image folder", shape, partial(images.stack, files, shape), missing_bscans=missing)]
