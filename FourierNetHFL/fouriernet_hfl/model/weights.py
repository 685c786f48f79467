"""A model, and its safetensors file."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ..errors import InputError
from . import band
from .network import Block, FourierNet, NetworkConfig

SHIPPED = Path(__file__).with_name("fouriernet-hfl.safetensors")
FORMAT_VERSION = 1
_KEY = "fouriernet_hfl"
_LARGEST_WEIGHT = 1e4  # random bytes in place of weights are soon larger, or not a number

_COMPACT: dict[str, Any] = {"dropout": 0.0, "batch_norm": True, "row_fold": 2}


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the shipped model."""

    locator: NetworkConfig = field(
        default_factory=lambda: NetworkConfig(
            classes=1, descriptors=0, channels=(16, 16, 32, 48), descriptor_channels=(), **_COMPACT
        )
    )
    cascade: NetworkConfig = field(
        default_factory=lambda: NetworkConfig(
            inputs=band.PAIR,
            classes=band.BORDERS + 1,
            channels=(32, 48, 64, 96, 128),
            descriptor_channels=(16, 16, 32, 48, 64),
            column_flags=2,
            **_COMPACT,
        )
    )
    specialist: NetworkConfig | None = None  # a network of the paper's kind, which has the last word on HFL


class Model(nn.Module):
    """The locator finds Bruch's membrane roughly; the cascade labels the band around it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.locator = FourierNet(config.locator)
        self.cascade = FourierNet(config.cascade)
        self.specialist = FourierNet(config.specialist) if config.specialist else None
        # For each of LAYERS, what turns the posterior's width into a 95% interval. NaN if not calibrated.
        self.interval_scale = nn.Buffer(torch.ones(4))
        self.provenance: dict[str, Any] = {}
        self.sha256 = ""

    @property
    def device(self) -> torch.device:
        return self.interval_scale.device

    def for_inference(self, device: torch.device) -> "Model":
        """Make this model as fast as it can be on `device`. It can't be trained or saved afterwards."""
        for block in self.eval().modules():
            if isinstance(block, Block):
                block.fuse()
        return self.on(device)

    def on(self, device: torch.device) -> "Model":
        return self.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def save(model: Model, path: Path) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "config": asdict(model.config),
        "provenance": model.provenance,
        "tensors_crc32": _crc32(model),
    }
    write_tensors(path, model.state_dict(), {_KEY: json.dumps(header)})


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """A kill leaves the old file or the new one, whole."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(
        safetensors.torch.save({name: t.contiguous() for name, t in tensors.items()}, metadata)
    )
    partial.replace(path)


def load(path: Path) -> Model:
    try:
        with path.open("rb"), safetensors.safe_open(path, "pt") as file:  # only `open` says why it failed
            header = json.loads((file.metadata() or {})[_KEY])
        if header["format_version"] > FORMAT_VERSION:
            raise InputError("The model file comes from a newer FourierNetHFL. Update this one.")
        model = Model(
            ModelConfig(**{name: _network(config) for name, config in header["config"].items() if config})
        )
        content = path.read_bytes()
        model.load_state_dict(safetensors.torch.load(content))
        if not _is_intact(model, header.get("tensors_crc32")):
            raise InputError("The model file is damaged: its weights have changed. Copy it again.")
        model.provenance = header["provenance"]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"The model file can't be opened ({error.strerror}). Check its path.") from error
    except (
        safetensors.SafetensorError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(
            "The model file is damaged, or is not a FourierNetHFL .safetensors file. Choose another."
        ) from error
    model.sha256 = hashlib.sha256(content).hexdigest()
    return model


def _is_intact(model: Model, crc32: int | None) -> bool:
    """The format lets a file have no checksum, and the shipped one has none."""
    if crc32 is not None:
        return crc32 == _crc32(model)
    return all(np.abs(part.numpy(force=True)).max() < _LARGEST_WEIGHT for part in model.parameters())


def _crc32(model: Model) -> int:
    crc = 0
    for _, tensor in sorted(model.state_dict().items()):
        crc = zlib.crc32(tensor.numpy(force=True).tobytes(), crc)
    return crc


def _network(stored: dict[str, Any]) -> NetworkConfig:
    stored.update({key: tuple(stored[key]) for key in ("channels", "descriptor_channels")})
    return NetworkConfig(**stored)
