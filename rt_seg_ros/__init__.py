"""Real-time semantic segmentation for ROS 2, usable without ROS too."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rt_seg_ros.core.errors import RtSegError
    from rt_seg_ros.segmenter import Segmenter
    from rt_seg_ros.weights.loading import load_model

__all__ = ["RtSegError", "Segmenter", "load_model"]

_MODULES = {"RtSegError": "core.errors", "Segmenter": "segmenter", "load_model": "weights.loading"}


def __getattr__(name: str) -> Any:
    # On demand: `ros2 launch` imports this package from a Python that may have no torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
