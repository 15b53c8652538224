import pytest

from onnx_support import network
from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy import onnx_export
from rt_seg_ros.engines.reference import reference_mask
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


def test_a_wrong_export_is_not_kept(weights, tmp_path, monkeypatch):
    def write_something_else(_weights, _layout, path):
        graph = "(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMin<axis=0>(z) }"
        graph = graph.replace("{", "{ z = ReduceMax<axes=[1]>(x) ")  # all road
        network(path.parent, graph, None)

    monkeypatch.setattr(onnx_export, "write_graph", write_something_else)
    with pytest.raises(EngineError, match="was not kept: it disagrees"):
        onnx_export.export(weights, onnx_export.Layout(Size(48, 32)), tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())
