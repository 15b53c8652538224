"""The executable `lidar_painter`."""

from typing import NoReturn

from rt_seg_ros.ros.lifetime import run_single_threaded


def main() -> NoReturn:
    run_single_threaded(_import_node)


def _import_node() -> type:
    from rt_seg_ros.ros.painter.node import PainterNode

    return PainterNode
