"""Reads the tensors of a torch checkpoint without running any code that it names.

torch's `weights_only` mode will not do: it rejects the training state in mmsegmentation 1.x
files, and can be bypassed before torch 2.6 (CVE-2025-32434), which Jetsons still run.
"""

import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from rt_seg_ros.core.errors import WeightsError

_TRUSTED = {
    ("collections", "OrderedDict"),
    ("torch._utils", "_rebuild_tensor_v2"),
    ("torch._utils", "_rebuild_parameter"),
}


class _Inert:
    """Stands in for every other class and function, and swallows whatever it is given."""

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
    def __call__(self, *args: Any) -> "_Inert":
        return self

    __setstate__ = __setitem__ = append = extend = __init__


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module, name) if (module, name) in _TRUSTED else _Inert


_RESTRICTED_PICKLE = SimpleNamespace(
    __name__=__name__,
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_checkpoint(path: Path) -> Any:
    try:
        if _is_torchscript(path):  # torch.load would pass it to the script interpreter
            raise WeightsError(f"{path} is a TorchScript program; use the training checkpoint")
        return torch.load(path, "cpu", pickle_module=_RESTRICTED_PICKLE, weights_only=False)
    except WeightsError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise WeightsError(
            f"{path} is cut off, damaged or no checkpoint; download or copy it again"
        ) from error


def _is_torchscript(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("constants.pkl") for name in archive.namelist())
