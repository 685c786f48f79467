"""Getting a segmentation: from the model, or from a file."""

from pathlib import Path
from typing import TYPE_CHECKING

import qt

import slicer
from fouriernet_hfl.results import SEGMENTATION_FILE, placed_fovea, read_record, read_segmentation
from fouriernet_hfl.results.provenance import scan_sha256
from fouriernet_hfl.segmentation import Segmentation
from fouriernet_hfl.worker import BatchTask

from .. import MODULE, install
from ..case import Case
from ..worker_process import Job
from .widgets import set_items

if TYPE_CHECKING:
    from . import Panel

_FILES = "Segmentation (*.nrrd *.nii *.nii.gz *.mha *.tif *.tiff *.png *.bmp)"
_WEIGHTS = "Weights (*.safetensors)"
_SHIPPED = "Shipped weights"
_SETTING = f"{MODULE}/Weights"
_BESIDE = "The scan had a segmentation already, so it is now open twice, with one each."


class Segmenting:
    def __init__(self, panel: "Panel") -> None:
        self._panel, self._ui = panel, panel.ui
        self._worker = panel.worker
        self._running: Case | None = None
        panel.on_click(self._ui.segmentButton, self._start)
        panel.on_click(self._ui.cancelButton, self._cancel)
        panel.on_click(self._ui.loadButton, self._load)
        panel.on_click(self._ui.weightsButton, self._choose_weights)
        self._ui.weightsComboBox.connect("currentIndexChanged(int)", self._remember_weights)
        self._offer_weights(slicer.app.userSettings().value(_SETTING, ""))

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def refresh(self, shown: Case | None) -> None:
        if self._running and self._running not in self._panel.workspace.cases:
            self._cancel()
        self._ui.progressBox.visible = self.is_running
        self._ui.segmentButton.enabled = shown is not None and self._worker.job is None

    def submit(self, job: Job) -> None:
        """Install what the model needs, and start it with the chosen weights."""
        self._panel.widget.enabled = False  # events are processed while packages install
        try:
            install.ensure(install.FOR_MODEL)
            if isinstance(job.task, BatchTask):
                install.ensure(install.FOR_REPORT)
        finally:
            self._panel.widget.enabled = True
        job.weights = self._weights
        try:
            self._worker.start(job)
        except OSError as error:
            job.on_error(
                f"The scan could not be handed to the model ({error.strerror}). Free some disk space."
            )

    def close(self) -> None:
        self._running = None
        self._worker.close()

    def _start(self) -> None:
        case = self._panel.case
        self._ui.progressBar.setRange(0, 0)
        self._ui.progressBar.format = f"{case.nodes.name}: %v of %m B-scans"
        self.submit(Job(case.scan, self._progress, lambda made: self._finish(case, made), self._fail))
        self._running = case if self._worker.job else None

    def _choose_weights(self) -> None:
        name = qt.QFileDialog.getOpenFileName(self._panel.widget, "Weights that you trained", "", _WEIGHTS)
        if name:
            self._offer_weights(name)
            self._remember_weights()

    @property
    def _weights(self) -> str:
        """The chosen file; empty for the shipped weights."""
        combo = self._ui.weightsComboBox
        return combo.currentText if combo.currentIndex else ""

    def _offer_weights(self, name: str) -> None:
        """A file that has gone stays chosen and is refused, so that no study changes its model unnoticed."""
        names = [_SHIPPED, name] if name else [_SHIPPED]
        set_items(self._ui.weightsComboBox, names, len(names) - 1)

    def _remember_weights(self) -> None:
        slicer.app.userSettings().setValue(_SETTING, self._weights)

    def _progress(self, done: int, total: int) -> None:
        self._ui.progressBar.setRange(0, total)
        self._ui.progressBar.value = done

    def _cancel(self) -> None:
        self._running = None
        self._worker.cancel()
        self._panel.say("Segmenting was cancelled.")

    def _fail(self, message: str) -> None:
        self._running = None
        self._panel.complain(message)
        self._panel.refresh()

    def _finish(self, case: Case, made: Segmentation) -> None:
        self._running = None
        workspace = self._panel.workspace
        workspace.sync()
        if case not in workspace.cases:
            return
        words = [f"{case.nodes.name} is segmented.", *(made.run.notes if made.run else ())]
        if case.review and case.review.segmentation.model_labels is None:
            workspace.add_copy(case, made)
            words.append(_BESIDE)
        else:
            if case.review and case.has_work:
                words.append("Your corrections were kept.")
            case.adopt(made)
        self._panel.say(" ".join(words))
        self._panel.refresh()

    def _load(self) -> None:
        case = self._panel.case
        name = qt.QFileDialog.getOpenFileName(self._panel.widget, "Open this scan's segmentation", "", _FILES)
        if not name:
            return
        path = Path(name)
        with slicer.util.WaitCursor():
            segmentation = read_segmentation(path, case.scan)
            case.sync()
            if case.review:
                case = self._panel.workspace.add_copy(case, segmentation)
                self._panel.say(_BESIDE)
            else:
                case.adopt(segmentation)
        record = read_record(path.parent)
        if path.name == SEGMENTATION_FILE and record.get("scan_sha256") == scan_sha256(case.scan):
            case.label = case.label or record.get("label", "")
            case.move_fovea(placed_fovea(record))
