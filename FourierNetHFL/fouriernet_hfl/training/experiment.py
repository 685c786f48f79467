"""The paper's study: its four systems, and FourierNet with one to three descriptors, over several seeds."""

import logging
from dataclasses import replace
from pathlib import Path

from ..errors import InputError, naming
from ..model import devices, weights
from .collect import working_folder
from .dataset import Item, training_split
from .evaluation import Scores, evaluate
from .preparation import prepared
from .presets import COMPACT, PAPER, PRESETS, Settings
from .run import Limits, learn, new_model
from .summary import plot_descriptors, report, write_evaluation

_LOG = logging.getLogger(__name__)
_MORE_DESCRIPTORS = (2, 3)


def experiment(
    items: list[Item], out: Path, settings: Settings, limits: Limits, seeds: int, device: str
) -> str:
    """Train and test every system, and return the tables. The same command carries on after a stop."""
    chosen = devices.choose(device)
    testing = [item for item in items if item.split == "test"]
    if not testing:
        raise InputError(
            "The study needs a test split. Write `test` in the manifest's `split` for some people."
        )
    systems = {
        preset.summary: replace(settings, preset=name) for name, preset in PRESETS.items() if name != COMPACT
    }
    systems |= {
        f"FourierNet, N = {n}": replace(settings, preset=PAPER, descriptors=n) for n in _MORE_DESCRIPTORS
    }
    new_model(replace(settings, preset=PAPER))  # refuses bad options before the long part
    for item in testing:
        scan, _ = item.read()
        item.read_tilted(scan)
        if scan.pattern == "raster":
            with naming(item.row.scan):
                scan.known_eye()

    runs: dict[str, list[Scores]] = {name: [] for name in systems}
    teacher = weights.load(weights.SHIPPED).for_inference(chosen)
    with (
        working_folder(out),
        prepared(*training_split(items, 0), teacher, out / "prepared", crops=True, tilted=True) as data,
    ):
        for seed in range(seeds):
            for name, system in systems.items():
                _LOG.info("%s, seed %d", name, seed)
                run, one = (
                    out / f"{system.preset}-n{system.descriptors}-seed{seed}",
                    replace(system, seed=seed),
                )
                run.mkdir(exist_ok=True)
                model = weights.load(learn(new_model(one).on(chosen), data, run, one, limits))
                scores = evaluate(model.for_inference(chosen), testing, lambda done, total: None)
                write_evaluation(run, scores)
                runs[name].append(replace(scores, worst=[]))
                _LOG.info("F-score %.4f", scores.over_bscans("f_score"))
        text = report(runs)
        (out / "tables.md").write_text(text, encoding="utf-8")
        by_count = {one.descriptors: runs[name] for name, one in systems.items() if one.preset == PAPER}
        plot_descriptors(out / "descriptors.pdf", by_count)
    return text
