"""ONNX out and in. Other people's networks are stood in for by small hand-made graphs."""

import numpy as np
import pytest
import yaml

from rt_seg_ros import RtSegError, Segmenter
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy import onnx_export
from rt_seg_ros.engines.reference import reference_mask
from support import run_verb

onnx = pytest.importorskip("onnx")

COLOURS = np.eye(3, dtype=np.uint8).repeat(40, 0)[None].repeat(64, 0) * 200  # red, green, blue
ABOUT = {"classes": ["first", "second", "third"], "mean": [0, 0, 0], "std": [50, 50, 50]}
LOGITS = "(float[1,3,32,48] x) => (float[1,3,32,48] y) { y = Identity(x) }"
LABELS = "(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMax<axis=1>(x) }"
ANY_SIZE = "(float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Identity(x) }"


def network(folder, graph, about):
    """Its class is the brightest channel."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}')
    onnx.save(model, folder / "net.onnx")
    if about:
        (folder / "net.yaml").write_text(yaml.safe_dump(about))
    return folder / "net.onnx"


@pytest.mark.parametrize(
    ("graph", "about", "ids", "confidence"),
    [
        (LOGITS, ABOUT, [0, 1, 2], 246),
        (LOGITS, ABOUT | {"channels": "BGR"}, [2, 1, 0], 246),
        (LOGITS.replace("Identity", "Softmax<axis=1>"), ABOUT, [0, 1, 2], 246),
        (ANY_SIZE, ABOUT | {"input_size": "96x32"}, [0, 1, 2], 246),
        (LABELS, ABOUT | {"classes": ["a", {"name": "b", "id": 9}, "c"]}, [0, 9, 2], None),
        (
            "(uint8[1,32,48,3] x) => (float[1,32,48,3] y) { y = Cast<to=1>(x) }",
            {"classes": ABOUT["classes"]},
            [0, 1, 2],
            255,
        ),
    ],
    ids=["logits", "bgr", "probabilities", "any size", "labels", "bytes, channels last"],
)
def test_somebody_elses_network_runs(graph, about, ids, confidence, tmp_path):
    segmenter = Segmenter("stdc1", network(tmp_path, graph, about))
    result = segmenter(COLOURS, confidence=True)
    assert result.mask.shape == COLOURS.shape[:2]
    assert result.mask[30, [20, 60, 100]].tolist() == ids
    assert (
        result.confidence is None if confidence is None else result.confidence[30, 20] == confidence
    )


@pytest.mark.parametrize(
    ("graph", "about", "settings", "message"),
    [
        (LOGITS, None, {}, "needs net.yaml beside it"),
        (LOGITS, {"classes": ABOUT["classes"]}, {}, "mean in .* is missing"),
        (LOGITS, ABOUT | {"std": [0.229, 0.224, 0.225]}, {}, "multiply mean and std by 255"),
        (LOGITS, ABOUT | {"classes": "cityscapes"}, {}, "nor scores for the 19 classes"),
        (LOGITS, ABOUT | {"colour": "rgb"}, {}, "'colour'; valid values: classes"),
        (LOGITS, ABOUT, {"input_size": (64, 64)}, "takes 48x32, not 64x64"),
        (LOGITS, ABOUT, {"precision": "int8"}, "valid values: auto, fp32"),
        (LOGITS, ABOUT | {"classes": ["a", "b"]}, {}, "`ignore` in the place of a background"),
        (ANY_SIZE, ABOUT, {}, "add `input_size"),
        (LABELS, ABOUT | {"classes": ["a", "b"]}, {}, "gives the label 2"),
        ("(float[1,9] x) => (float[1,9] y) { y = Identity(x) }", ABOUT, {}, "one RGB image"),
    ],
)
def test_what_cannot_be_run_rightly_is_refused(graph, about, settings, message, tmp_path):
    with pytest.raises(RtSegError, match=message):
        Segmenter(weights=network(tmp_path, graph, about), **settings)


def test_a_cut_off_file_is_named(tmp_path):
    path = network(tmp_path, LOGITS, ABOUT)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(RtSegError, match=r"cannot load .*net\.onnx"):
        Segmenter(weights=path)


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
