"""Published weights that can be had by name: downloaded once, verified, and kept."""

import hashlib
import logging
import os
import socket
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from rt_seg_ros.core.errors import WeightsError, one_line
from rt_seg_ros.core.folders import cache_folder
from rt_seg_ros.core.optional import needing

_HOST = "https://download.openmmlab.com/mmsegmentation/v0.5"
_SECONDS_OF_SILENCE = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    location: str  # ends in the first eight digits of the file's SHA-256, then `.pth`

    @property
    def path(self) -> Path:
        return cache_folder() / Path(self.location).name

    @property
    def url(self) -> str:
        mirror = os.environ.get("RT_SEG_ROS_MIRROR", "").rstrip("/")
        return f"{mirror}/{self.path.name}" if mirror else f"{_HOST}/{self.location}"

    def fetch(self) -> Path:
        """The file only gets its name once it is whole."""
        path, digits = self.path, self.path.stem[-8:]
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest().startswith(digits):
            return path
        with needing("torch", "published checkpoints", "install it (docs/install.md)"):
            import torch
        log.info("Downloading %s to %s", self.url, path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
        timeout = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_SECONDS_OF_SILENCE)  # torch sets none, and would wait for ever
        try:
            torch.hub.download_url_to_file(self.url, str(path), digits)
        except (OSError, HTTPException, ValueError, RuntimeError) as error:
            is_mismatch = isinstance(error, RuntimeError)
            cause = "it came cut off or altered: wrong hash" if is_mismatch else one_line(error)
            raise WeightsError(
                f"cannot download {self.url} ({cause}); try again, or put a copy in {path.parent}"
            ) from error
        finally:
            socket.setdefaulttimeout(timeout)
        return path


@dataclass(frozen=True)
class Entry(Download):
    model: str
    name: str
    miou: float  # on Cityscapes' validation frames, as mmsegmentation states it
    parameters: int


def _stdc(model: str, suffix: str, miou: float, *, scratch: bool = False) -> Entry:
    run = f"{model}{'' if scratch else '_in1k-pre'}_512x1024_80k_cityscapes"
    name = "cityscapes_scratch" if scratch else "cityscapes"
    parameters = {"stdc1": 8_573_022, "stdc2": 12_603_486}[model]
    return Entry(f"stdc/{run}/{run}_{suffix}.pth", model, name, miou, parameters)


def _icnet(depth: int, steps: str, suffix: str, miou: float, *, scratch: bool = False) -> Entry:
    run = f"icnet_r{depth}-d8{'' if scratch else '_in1k-pre'}_832x832_{steps}_cityscapes"
    parts = [
        "cityscapes",
        depth > 18 and f"r{depth}",
        scratch and "scratch",
        steps == "80k" and steps,
    ]
    name = "_".join(part for part in parts if isinstance(part, str))
    parameters = {18: 25_174_393, 50: 47_827_833, 101: 66_819_961}[depth]
    return Entry(f"icnet/{run}/{run}_{suffix}.pth", "icnet", name, miou, parameters)


CATALOGUE = [
    _stdc("stdc1", "20220224_141648-3d4c2981", 74.94),
    _stdc("stdc1", "20220224_073048-74e6920a", 71.82, scratch=True),
    _stdc("stdc2", "20220224_073048-1f8f0f6c", 76.67),
    _stdc("stdc2", "20220222_132015-fb1e3a1a", 73.15, scratch=True),
    _icnet(18, "160k", "20210926_052702-619c8ae1", 74.43),
    _icnet(18, "80k", "20210925_230354-1cbe3022", 72.51),
    _icnet(18, "160k", "20210925_230153-2c6eb6e0", 71.64, scratch=True),
    _icnet(18, "80k", "20210925_225521-2e36638d", 68.14, scratch=True),
    _icnet(50, "160k", "20210926_042715-ce310aea", 76.29),
    _icnet(50, "80k", "20210926_032943-1743dc7b", 74.58),
    _icnet(50, "160k", "20210925_232612-a95f0d4e", 73.82, scratch=True),
    _icnet(50, "80k", "20210926_044625-c6407341", 68.91, scratch=True),
    _icnet(101, "160k", "20210925_232612-9484ae8a", 76.15),
    _icnet(101, "80k", "20210926_020414-7ceb12c5", 75.57),
    _icnet(101, "160k", "20210926_092350-3a1ebf1a", 73.80, scratch=True),
    _icnet(101, "80k", "20210926_072447-b52f936e", 70.28, scratch=True),
]

BACKBONES = {
    "stdc1_imagenet": Download("pretrain/stdc/stdc1_20220308-5368626c.pth"),
    "stdc2_imagenet": Download("pretrain/stdc/stdc2_20220308-7dbd9127.pth"),
}


def entries_of(model: str) -> dict[str, Entry]:
    return {entry.name: entry for entry in CATALOGUE if entry.model == model}
