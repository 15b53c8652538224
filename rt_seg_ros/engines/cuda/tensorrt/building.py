"""The process that builds a plan, checks it against the reference, and only then keeps it."""

import os
import pickle
import sys
import threading

import torch

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.process import run_program
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.engines.cuda.tensorrt.graph import frame_graph, network_graph
from rt_seg_ros.engines.cuda.tensorrt.orders import Order
from rt_seg_ros.engines.cuda.tensorrt.plans import PlanEngine, build_plan
from rt_seg_ros.engines.self_check import SelfCheck
from rt_seg_ros.weights.hashes import weights_hash


def fulfil(order: Order) -> None:
    weights, digest, job, device, precisions = order
    if weights_hash(weights) != digest:
        raise EngineError("the weights' file has changed since it was loaded")
    torch.cuda.set_device(device)
    network = network_graph(weights, job.input_size)
    for precision, path in order.files().items():
        path.parent.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work
        try:
            plan = build_plan(frame_graph(network, weights, job, precision).SerializeToString())
            SelfCheck(weights).open_slots(PlanEngine(plan, weights.card, device, precision), job)
        except EngineError:
            if precision == precisions[-1]:
                raise
        else:
            write_file(path, plan)
            return


def _fulfil_stated_order() -> None:
    """The parent quotes the last line of our output, so every failure must end in one."""
    try:
        with os.fdopen(int(sys.argv[1]), "rb") as stated:
            fulfil(pickle.load(stated))
    except (EngineError, ModuleNotFoundError):
        raise
    except Exception as error:
        raise EngineError(one_line(error.__cause__ or error)) from error


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> int:
    os.nice(10)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    return run_program(_fulfil_stated_order)


if __name__ == "__main__":
    sys.exit(main())
