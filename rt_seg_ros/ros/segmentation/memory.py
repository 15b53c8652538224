"""So that a model that has been replaced takes no memory."""

import ctypes
import gc
import platform
from importlib import import_module

from rt_seg_ros.core.process import importing_quickly


def import_engines() -> None:
    """Call it from no function that will hold a model.

    Importing leaves garbage that refers to its callers' variables, and what is frozen stays.
    """
    with importing_quickly():
        import_module("rt_seg_ros.ros.segmentation.pipeline")


def return_free_memory() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # it keeps a heap per thread, and the next model's is new
        ctypes.CDLL(None).malloc_trim(0)
