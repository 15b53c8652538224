"""From the `device` setting to a device, and what else differs between machines."""

import ctypes
import logging
import os
import platform
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rt_seg_ros.core.errors import SettingError

if TYPE_CHECKING:
    import torch

# Present with NVIDIA's driver on a PC, on a Jetson and under WSL.
_NVIDIA_SIGNS = ("proc/driver/nvidia", "etc/nv_tegra_release", "usr/lib/wsl/lib/libcuda.so")
_NVIDIA_PCI_VENDOR = "0x10de"

log = logging.getLogger(__name__)


class Device(NamedTuple):
    """As torch's, for runtimes that need no torch."""

    type: str
    index: int = 0  # type: ignore[assignment]

    def __str__(self) -> str:
        return f"{self.type}:{self.index}" if self.type == "cuda" else self.type


CPU = Device("cpu")


def wished_device(device: str) -> Device:
    """For `auto`, the first GPU, whether or not there is one."""
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device):
        raise SettingError(f"device is {device!r}; valid values: auto, cpu, cuda, cuda:N")
    return CPU if device == "cpu" else Device("cuda", int(device.partition(":")[2] or 0))


def choose_device(device: str) -> "torch.device":
    import torch

    kind, index = wished_device(device)
    if kind == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        fix = unusable_card_fix()
        if device != "auto":
            remedy = fix or "no NVIDIA card was found, so set device to cpu or auto"
            raise SettingError(f"device is {device!r}, but CUDA is not available: {remedy}")
        if fix:
            log.warning("Found an NVIDIA card that torch cannot use: %s", fix)
        return torch.device("cpu")
    if index >= (count := torch.cuda.device_count()):
        raise SettingError(f"device is {device!r}; valid here: cuda:0 to cuda:{count - 1}")
    return torch.device("cuda", index)


def is_arm() -> bool:
    """There OpenVINO only simulates int8, and fails on some graphs."""
    return platform.machine() != "x86_64"


def has_bf16() -> bool:
    return _has("avx512_bf16", allowed_by="16|AMX")


def has_fast_bfloat16(device: "torch.device") -> bool:
    """Whether training gains by it. GPUs have it since Ampere; elsewhere it is emulated."""
    import torch

    return torch.cuda.get_device_capability(device)[0] >= 8 if device.type == "cuda" else has_bf16()


def has_vnni() -> bool:
    """Whether products of bytes are summed in 32 bits, so that weights may use all 8."""
    return _has("vnni", allowed_by="VNNI|16|AMX")


def _has(flag: str, *, allowed_by: str) -> bool:
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or "ALL"  # which OpenVINO obeys
    is_allowed = re.search(f"ALL|DEFAULT|{allowed_by}", limit.upper())
    return bool(is_allowed) and flag in about_processor()


@cache
def about_processor() -> str:
    """What Linux says of its first core."""
    return Path("/proc/cpuinfo").read_text().partition("\n\n")[0]


def return_free_memory() -> None:
    """Our programs keep freed memory for the next frame, but not what preparing took."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def unusable_card_fix(root: Path = Path("/")) -> str | None:
    """Given that torch has no CUDA: what to do about it, or None where there is no card."""
    import torch

    vendors = (path.read_text().strip() for path in root.glob("sys/bus/pci/devices/*/vendor"))
    if not any((root / sign).exists() for sign in _NVIDIA_SIGNS):
        return "install NVIDIA's driver" if _NVIDIA_PCI_VENDOR in vendors else None
    if (root / "etc/nv_tegra_release").exists():
        return f"replace torch {torch.__version__} with NVIDIA's build for your JetPack"
    if torch.version.cuda is None:
        return f"torch {torch.__version__} is a CPU build; install a CUDA build from pytorch.org"
    return (
        f"update the NVIDIA driver to one for CUDA {torch.version.cuda}, and check "
        "CUDA_VISIBLE_DEVICES and a container's --gpus option"
    )
