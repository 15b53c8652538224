"""A run's folder, and the file in it from which the run resumes."""

import fcntl
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.core.safe_files import replacing
from rt_seg_ros.weights.published.pickles import read_checkpoint

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_VERSION = 4
_RESULTS = ("weights.safetensors", "weights_int8.safetensors", "teacher.safetensors")
_LOCK = "running.lock"


@contextmanager
def claiming(out: Path) -> Iterator[None]:
    """Keeps every other run out of the folder. The system frees the lock of a killed run."""
    is_new = not out.exists()
    if not (is_new or out.is_dir()):
        raise SettingError(f"{out} is a file, and a folder is needed; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    with (out / _LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.stat(out / _LOCK)  # noqa: PTH116  # gone if its holder has ended meanwhile
        except (BlockingIOError, FileNotFoundError):
            raise SettingError(
                f"another run is using {out}; wait, or choose another --out"
            ) from None
        try:
            taken = [name for name in _RESULTS if (out / name).exists()]
            if taken and not (out / CHECKPOINT).exists():
                raise SettingError(f"{out} holds {taken[0]} of another run; choose another --out")
            for unfinished in [*out.glob(".unfinished*"), *out.glob("cache/.unfinished*")]:
                shutil.rmtree(unfinished, ignore_errors=True)
            yield
        finally:
            (out / _LOCK).unlink()
            with suppress(OSError):
                if is_new:
                    out.rmdir()


def write_state(state: dict[str, Any], path: Path) -> None:
    content = io.BytesIO()  # torch hides the cause when it writes to a full disk itself
    torch.save(state | {"format_version": CHECKPOINT_VERSION}, content)
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        file.write(content.getbuffer())
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty file under the old name


def read_state(path: Path) -> dict[str, Any]:
    state = read_checkpoint(path)
    versions = range(1, CHECKPOINT_VERSION + 1)
    if not isinstance(state, dict) or state.get("format_version") not in versions:
        raise WeightsError(f"{path} is no checkpoint of this release; choose another --out")
    if state["format_version"] == 1:
        state |= {"classes": None, "losses": [float("nan")] * state["step"], "validations": {}}
        for optimiser in state["optimisers"]:
            optimiser["param_groups"][0]["factor"] = 1
    steps = len(state["losses"])
    since_4 = {"false_alarms": (), "data": None, "seconds": 0, "steps_on_unknown_data": steps}
    return {"aids": {}} | since_4 | state  # the aids came with version 3
