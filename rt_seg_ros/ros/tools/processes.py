"""Nodes as child processes, which end with the block that started them."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import yaml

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
    settings: ModelSettings, namespace: str = "/", log_level: str = "info"
) -> "Iterator[subprocess.Popen[bytes]]":
    width, height = settings.input_size or (0, 0)
    parameters = {
        "model": settings.model or "",
        "weights": str(settings.weights or ""),
        "input_width": width or 0,
        "input_height": height or 0,
        "device": settings.device,
        "precision": settings.precision,
        "threads": settings.threads,
    }
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        yaml.safe_dump({"/**": {"ros__parameters": parameters}}, file, allow_unicode=True)
        file.flush()
        arguments = ["--params-file", file.name, "--log-level", log_level]
        with module_process(
            "rt_seg_ros.ros.segmentation.main", namespace=namespace, ros_arguments=arguments
        ) as node:
            yield node
