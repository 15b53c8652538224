"""The executable `free_space`."""

from typing import NoReturn

from rt_seg_ros.ros.lifetime import run_single_threaded


def main() -> NoReturn:
    run_single_threaded(_import_node)


def _import_node() -> type:
    from rt_seg_ros.ros.free_space.node import FreeSpaceNode

    return FreeSpaceNode
