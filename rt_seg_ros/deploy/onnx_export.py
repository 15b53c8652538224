"""Writes an ONNX file and its description, once they agree with the reference."""

import tempfile
from pathlib import Path

import yaml

from rt_seg_ros.core.class_lists import as_entries
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.engines.devices import CPU
from rt_seg_ros.engines.onnx.on_runtime import OnnxEngine
from rt_seg_ros.engines.onnx.writing import Layout, write_graph
from rt_seg_ros.engines.self_check import check_engine, street
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.onnx.file import DESCRIPTION_VERSION, read_onnx


def export(weights: Weights, layout: Layout, path: Path) -> None:
    """Writes `path` and the YAML file beside it, once they agree with the reference."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export") as folder:
        trial = Path(folder) / path.name
        write_graph(weights, layout, trial)
        description = yaml.safe_dump(
            _description(weights.card, layout), sort_keys=False, default_flow_style=None
        )
        trial.with_suffix(".yaml").write_text(description)
        try:
            check_engine(
                OnnxEngine(read_onnx(trial), CPU), weights, street(layout.size), layout.size
            )
        except EngineError as error:
            raise EngineError(f"{path} was not kept: {error}; try another torch") from error
        trial.with_suffix(".yaml").replace(path.with_suffix(".yaml"))
        trial.replace(path)


def _description(card: Card, layout: Layout) -> dict[str, object]:
    preprocessing = card.preprocessing
    normalising = {"mean": list(preprocessing.mean), "std": list(preprocessing.std)}
    return {
        "format_version": DESCRIPTION_VERSION,
        **({} if layout.preprocess else normalising),
        "align_corners": card.align_corners,
        "align_frame_corners": preprocessing.align_corners,
        "classes": as_entries(card.classes),
    }
