"""The tensors in a file of any supported kind, and the check that they fit a network."""

from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from torch import Tensor

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.published import mxnet
from rt_seg_ros.weights.published.pickles import read_checkpoint

State = dict[str, Tensor]


class TensorFile(NamedTuple):
    path: Path
    state: State
    meta: dict[str, Any]


def read_tensors(path: Path) -> TensorFile:
    with path.open("rb") as file:
        head = file.read(64)
    if head[8:9] == b"{":
        return _read_safetensors(path)
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise WeightsError(f"{path} is a web page, not weights; download the file that it links to")
    content = mxnet.read_params(path) if head.startswith(mxnet.MAGIC) else read_checkpoint(path)
    tensors = _mapping(_mapping(content).get("state_dict", content))
    state = {
        str(key).removeprefix("module.").removeprefix("arg:").removeprefix("aux:"): value
        for key, value in tensors.items()
        if isinstance(value, Tensor)
    }
    return TensorFile(path, state, _mapping(_mapping(content).get("meta")))


def first_fault(found: State, needed: State) -> str | None:
    for key in sorted(found.keys() | needed.keys()):
        if key.endswith("num_batches_tracked"):  # no result depends on it, and some files lack it
            continue
        if key not in found:
            return f"{key} is missing"
        if key not in needed:
            return f"{key} is not part of it"
        if found[key].shape != needed[key].shape:
            return f"{key} has shape {list(found[key].shape)}, not {list(needed[key].shape)}"
        if needed[key].is_floating_point() and not found[key].is_floating_point():
            return f"{key} holds {found[key].dtype}, not floats"
        if not found[key].isfinite().all():
            return f"{key} is not finite"
    return None


def _read_safetensors(path: Path) -> TensorFile:
    try:
        with safe_open(path, framework="pt") as file:
            state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            return TensorFile(path, state, file.metadata() or {})
    except SafetensorError as error:
        raise WeightsError(f"{path} is cut off or damaged ({error}); copy it again") from error


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
