"""`segmentation_node`. It imports late, so that a missing library gets a one-line error."""

import sys
from contextlib import closing, suppress

from rt_seg_ros.process import run_program


def main() -> int:
    return run_program(_serve_until_interrupted)


def _serve_until_interrupted() -> None:
    from rclpy.executors import SingleThreadedExecutor

    from rt_seg_ros.ros.parameters import declare_parameters
    from rt_seg_ros.ros.session import log_through, ros_node

    with suppress(KeyboardInterrupt), ros_node("segmentation", sys.argv) as node:
        log_through(node)
        parameters = declare_parameters(node)

        from rt_seg_ros.ros.pipeline import Pipeline
        from rt_seg_ros.segmenter import Segmenter

        segmenter = Segmenter(
            parameters.model or None,
            parameters.weights,
            parameters.input_size,
            parameters.device,
            parameters.precision,
        )
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        with closing(Pipeline(node, segmenter, parameters)) as pipeline:
            while True:
                executor.spin_once(timeout_sec=0.25)  # Python only sees a signal between waits
                pipeline.raise_if_failed()


if __name__ == "__main__":
    sys.exit(main())
