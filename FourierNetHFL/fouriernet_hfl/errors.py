"""The product's own errors. Each message names the cause and the remedy, and no patient."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .readers.series import SeriesInfo


class InputError(ValueError):
    """A file or an option that cannot be used."""


class MissingFacts(InputError):
    """The file does not say something that the user must. `facts` holds keywords of `read`."""

    def __init__(self, message: str, facts: tuple[str, ...]) -> None:
        super().__init__(message)
        self.facts = facts


class SeriesChoice(InputError):
    """The file holds several scans, and the user must choose one of `series` by its number."""

    def __init__(self, message: str, series: "list[SeriesInfo]") -> None:
        super().__init__(message)
        self.series = series


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Among a data set's many files, an error has to say which. This is for the console, never for a file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
