"""Import ONNX Runtime from here only: left alone, it sends telemetry."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

from rt_seg_ros.core.errors import EngineError, one_line

__all__ = ["CPU", "open_session", "ort"]

CPU = "CPUExecutionProvider"
_FATAL_ONLY = 4  # its errors reach us as exceptions too


def open_session(path: Path, providers: Any = (CPU,), threads: int = 0) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
    try:
        session = ort.InferenceSession(path, options, providers, enable_fallback=False)
    except Exception as error:  # its exceptions share no base
        raise EngineError(f"ONNX Runtime cannot load {path}: {one_line(error)}") from error
    session.disable_fallback()  # 1.20 ignores the option, and would move to the CPU in silence
    return session
