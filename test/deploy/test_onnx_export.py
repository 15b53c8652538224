import platform
import subprocess
import sys
from collections import Counter

import cv2
import pytest

from engine_support import needs_x86
from onnx_support import network, onnx
from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy import onnx_export
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.weights.onnx.runtime import ort
from support import run_verb


def test_an_exported_file_comes_back_whole_and_is_not_overwritten(
    weights, street, tmp_path, capsys
):
    export = ["export", "--input-size=256x144", "--out", tmp_path / "a.onnx"]
    assert run_verb(*export) == 0
    segmenter = Segmenter(weights=tmp_path / "a.onnx", device="cpu")
    assert segmenter.classes == weights.card.classes
    assert (
        segmenter(street).mask == reference_mask(weights, street, Size(256, 144))
    ).mean() > 0.997
    assert run_verb(*export) == 1
    assert "add --overwrite" in capsys.readouterr().err


@pytest.fixture(scope="module")
def int8_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "int8.onnx"
    assert run_verb("export", "--input-size=384x216", "--precision=int8", "--out", path) == 0
    return path


@pytest.mark.parametrize(
    "engine", ["auto", "onnxruntime", pytest.param("openvino", marks=needs_x86)]
)
def test_the_int8_file_agrees_with_the_usual_engine(engine, int8_file, street):
    usual = Segmenter(input_size=(384, 216), device="cpu")
    exported = Segmenter(weights=int8_file, device="cpu", engine=engine)
    assert exported.engine.precision == "int8"
    assert (exported(street).mask == usual(street).mask).mean() > 0.985


def test_openvino_refuses_the_int8_file_on_arm(int8_file, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(SettingError, match="no int8 on ARM; set engine to auto"):
        Segmenter(weights=int8_file, engine="openvino")


def test_onnx_runtime_multiplies_bytes_in_most_of_its_convolutions(int8_file, tmp_path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "run.onnx")
    ort.InferenceSession(int8_file, options, ["CPUExecutionProvider"])
    kinds = Counter(node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node)
    assert kinds["QLinearConv"] > 3 * (kinds["Conv"] + kinds["FusedConv"])


def test_the_file_runs_and_is_checked_without_importing_torch(int8_file, street, tmp_path):
    cv2.imwrite(str(tmp_path / "frame.png"), street[..., ::-1])
    code = f"""
import sys
from rt_seg_ros.cli.main import main
status = main(["segment", "frame.png", "--out=out", "--threads=1", "--weights={int8_file}"])
print(status, "torch" in sys.modules)"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("0 False\n")


def test_a_wrong_export_is_not_kept(weights, tmp_path, monkeypatch):
    def write_something_else(_weights, _layout, path):
        graph = "(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMin<axis=0>(z) }"
        graph = graph.replace("{", "{ z = ReduceMax<axes=[1]>(x) ")  # all road
        network(path.parent, graph, None)

    monkeypatch.setattr(onnx_export, "write_graph", write_something_else)
    with pytest.raises(EngineError, match="was not kept: it disagrees"):
        onnx_export.export(weights, onnx_export.Layout(Size(48, 32)), tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())
