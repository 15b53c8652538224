"""Import OpenVINO from here only: left alone, it sends telemetry as soon as it is imported."""

import os

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
import openvino.opset13 as ops

__all__ = ["CORE", "ops", "ov"]

# One, never freed. Its CPU plugin gives the thread that loads it a signal stack, and leaves that
# dangling if another thread frees it: the next Ctrl-C or SIGTERM would crash the process.
CORE = ov.Core()
