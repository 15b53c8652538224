"""Nodes as child processes, which end with the block that started them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import ModelSettings

_SECONDS_TO_END = 10


@contextmanager
def module_process(
    module: str,
    *arguments: str,
    namespace: str = "/",
    ros_arguments: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
) -> "Iterator[subprocess.Popen[bytes]]":
    ros = ["--ros-args", "-r", f"__ns:={namespace}", *ros_arguments]
    process = subprocess.Popen([sys.executable, "-m", module, *arguments, *ros], env=environment)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def segmentation_process(
    settings: ModelSettings,
    namespace: str = "/",
    log_level: str = "info",
    parameters: Mapping[str, object] | None = None,
) -> "Iterator[subprocess.Popen[bytes]]":
    width, height = settings.input_size or (0, 0)
    values = {
        "model": settings.model or "",
        "weights": str(settings.weights or ""),
        "input_width": width or 0,
        "input_height": height or 0,
        "device": settings.device,
        "precision": settings.precision,
        "threads": settings.threads,
        "engine": settings.engine,
        **(parameters or {}),
    }
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        yaml.safe_dump({"/**": {"ros__parameters": values}}, file, allow_unicode=True)
        file.flush()
        arguments = ["--params-file", file.name, "--log-level", log_level]
        with module_process(
            "rt_seg_ros.ros.segmentation.main", namespace=namespace, ros_arguments=arguments
        ) as node:
            yield node


def resident_mebibytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def check_alive(process: "subprocess.Popen[bytes] | None") -> None:
    if process and process.poll() is not None:
        raise EngineError("the node has stopped; its log above says why")
