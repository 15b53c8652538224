"""A plan that is wanted, its place in the cache, and the process that builds it."""

import hashlib
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import torch

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.folders import cache_folder
from rt_seg_ros.engines.base import ClosedError, Job
from rt_seg_ros.engines.cuda.tensorrt.plans import tensorrt_version
from rt_seg_ros.weights.card import Weights

_GRAPH_VERSION = 1  # raise it when graph.py changes what a plan takes or gives


class Order(NamedTuple):
    weights: Weights
    digest: str  # of the weights when they were loaded; an ONNX file can change afterwards
    job: Job
    device: torch.device
    precisions: tuple[str, ...]  # the first that passes its check is kept

    def files(self) -> dict[str, Path]:
        """By precision. Only a plan that has passed its check is ever there."""
        facts = (
            _GRAPH_VERSION,
            self.digest,
            self.job,
            self.precisions,
            tensorrt_version(),
            torch.cuda.get_device_name(self.device),
        )
        key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        return {each: cache_folder() / f"tensorrt-{key}-{each}.plan" for each in self.precisions}


class Builder:
    """Builds in another process, so that neither a crash nor Python's lock can hold up frames."""

    command = (sys.executable, "-m", "rt_seg_ros.engines.cuda.tensorrt.building")

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def build(self, order: Order) -> None:
        with tempfile.TemporaryFile() as stated, tempfile.TemporaryFile() as output:
            pickle.dump(order, stated)
            stated.seek(0)
            with self._starting:
                if self._closed:
                    raise ClosedError
                # It ends when its input closes, and so never outlives us.
                self._process = process = subprocess.Popen(
                    [*self.command, str(stated.fileno())],
                    pass_fds=[stated.fileno()],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Ctrl-C is for us
                )
            with process:
                status = process.wait()
            if status < 0:
                raise EngineError(f"its build died: {signal.strsignal(-status)}")
            if status:
                output.seek(0)
                lines = output.read().decode(errors="replace").strip().splitlines()
                raise EngineError(
                    lines[-1].removeprefix("error: ") if lines else "its build failed"
                )

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._process:
                self._process.kill()
