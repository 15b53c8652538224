"""The file from which a run resumes."""

import io
import os
from pathlib import Path
from typing import Any

import torch

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.safe_files import replacing
from rt_seg_ros.weights.published.pickles import read_checkpoint

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_VERSION = 3


def write_state(state: dict[str, Any], path: Path) -> None:
    content = io.BytesIO()  # torch hides the cause when it writes to a full disk itself
    torch.save(state | {"format_version": CHECKPOINT_VERSION}, content)
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        file.write(content.getbuffer())
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty file under the old name


def read_state(path: Path) -> dict[str, Any]:
    state = read_checkpoint(path)
    if not isinstance(state, dict) or state.get("format_version") not in (1, 2, CHECKPOINT_VERSION):
        raise WeightsError(f"{path} is no checkpoint of this release; choose another --out")
    if state["format_version"] == 1:
        state |= {"classes": None, "losses": [float("nan")] * state["step"], "validations": {}}
        for optimiser in state["optimisers"]:
            optimiser["param_groups"][0]["factor"] = 1
    return {"aids": {}} | state  # new in version 3
