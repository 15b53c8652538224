"""Other people's networks. In most graphs here, the class is the brightest channel."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from onnx_support import network, onnx
from rt_seg_ros import RtSegError, Segmenter
from rt_seg_ros.core.classes import OBSTACLE
from rt_seg_ros.weights.hashes import file_hash, weights_hash
from rt_seg_ros.weights.loading import load_weights

COLOURS = np.eye(3, dtype=np.uint8).repeat(40, 0)[None].repeat(64, 0) * 200  # red, green, blue
ABOUT = {"classes": ["first", "second", "third"], "mean": [0, 0, 0], "std": [50, 50, 50]}
LOGITS = "(float[1,3,32,48] x) => (float[1,3,32,48] y) { y = Identity(x) }"
LABELS = "(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMax<axis=1>(x) }"
ANY_SIZE = "(float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Identity(x) }"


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


def middle_row(path):
    return Segmenter(weights=path, engine="onnxruntime")(COLOURS).mask[30, [20, 60, 100]].tolist()


def convolved(
    kernel, *, takes="1,3,32,48", then="y = Identity(s)", gives="float[N,K,H,W]", first=""
):
    kernel = np.array(kernel, float)
    numbers = ",".join(map(str, kernel.ravel()))
    return (
        f"(float[{takes}] x) => ({gives} y) <float[{len(kernel)},3,1,1] w = {{{numbers}}}> "
        f"{{ {first or 'i = Identity(x)'} s = Conv(i, w) {then} }}"
    )


@pytest.mark.parametrize(
    "graph",
    [
        convolved(np.eye(3), takes="batch,num_channels,height,width"),
        convolved(np.eye(3), takes="a,b,d,e", first="i = Transpose<perm=[0,3,1,2]>(x)"),
        convolved(np.eye(3), takes="?,3,32,?"),
        convolved(np.eye(3), then="a = ArgMax<axis=1>(s) y = Cast<to=1>(a)"),
        convolved(np.eye(3), then="y = Neg(s) aux = Identity(y) out = Identity(s)").replace(
            "(float[N,K,H,W] y)", "(float[N,K,H,W] aux, float[N,K,H,W] out)"
        ),
    ],
    ids=["symbolic", "symbolic, channels last", "one side free", "float labels", "auxiliary head"],
)
def test_graphs_as_exporters_write_them(graph, tmp_path):
    assert middle_row(network(tmp_path, graph, ABOUT | {"input_size": "48x32"})) == [0, 1, 2]


@pytest.mark.parametrize(
    ("then", "gives"),
    [
        ("y = Identity(s)", "float[1,1,H,W]"),
        ("y = Sigmoid(s)", "float[1,1,H,W]"),
        ("p = Sigmoid(s) y = ReduceMax<axes=[1], keepdims=0>(p)", "float[1,H,W]"),
        ("z = Sub(s, s) y = Greater(s, z)", "bool[1,1,H,W]"),
    ],
    ids=["logit", "sigmoid", "no channel axis", "thresholded"],
)
def test_one_channel_is_the_second_of_two_classes(then, gives, tmp_path):
    """Green's logit is 0.4 and blue's -0.4, so the two thresholds tell them apart differently."""
    graph = convolved([[-1, 0.1, -0.1]], then=then, gives=gives)
    assert middle_row(network(tmp_path, graph, ABOUT | {"classes": ["soil", "crop"]})) == [0, 1, 0]


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize(
    ("classes", "winners", "ids"),
    [
        (["Ignore", "a", "b"], [0, 1, 2], [255, 1, 2]),
        (["a", "b", "ignore"], [0, 1, 2], [0, 1, 255]),
        ("cityscapes", [19, 0, 10], [255, 0, 10]),
        ("cityscapes", [0, 1, 11], [255, 0, 10]),
    ],
)
def test_a_background_channel_is_unlabelled(classes, winners, ids, labels, tmp_path):
    """As in a street, grey goes with the second of `winners`, and pale blue with the third."""
    kernel = np.zeros((20 if classes == "cityscapes" else 3, 3))
    kernel[winners] = np.diag([1, 1.2, 1.1])
    ending = {"then": "y = ArgMax<axis=1>(s)", "gives": "int64[1,1,H,W]"} if labels else {}
    path = network(tmp_path, convolved(kernel, **ending), ABOUT | {"classes": classes})
    assert middle_row(path) == ids
    assert 255 not in [each.id for each in load_weights(path).card.classes]


def test_a_file_is_opened_once_and_again_in_another_process(tmp_path, monkeypatch):
    import rt_seg_ros.weights.onnx.runtime as runtime

    opened, real = [], runtime.ort.InferenceSession
    monkeypatch.setattr(
        runtime.ort, "InferenceSession", lambda *a, **k: opened.append(a[0]) or real(*a, **k)
    )
    path = network(tmp_path, LOGITS, ABOUT)
    Segmenter(weights=path, device="cpu", engine="onnxruntime")(COLOURS)
    assert opened == [path]
    copy, image = pickle.loads(pickle.dumps(load_weights(path))), torch.ones(1, 3, 32, 48)
    assert torch.equal(copy.network(image), image)


def test_the_hashes_cover_external_data(tmp_path):
    def hashes(kernel):
        model = onnx.load(path := network(tmp_path, convolved(np.eye(3)), ABOUT))
        tensor = onnx.numpy_helper.from_array(np.float32(kernel)[..., None, None], "w")
        model.graph.initializer[0].CopyFrom(tensor)
        data = tmp_path / ("long name " * 20)
        data.unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)
        return path.read_bytes(), file_hash(path), weights_hash(load_weights(path))

    first, again, other = hashes(np.eye(3)), hashes(np.eye(3)), hashes(-np.eye(3))
    assert first == again
    assert [a == b for a, b in zip(first, other, strict=True)] == [True, False, False]


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import numpy as np
from rt_seg_ros.cli.main import main
from rt_seg_ros.weights.hashes import weights_hash
from rt_seg_ros.weights.loading import choose_weights
weights = choose_weights(None, sys.argv[1])
assert weights.onnx.logits(np.ones((32, 48, 3))).shape == (32, 48, 3) and weights_hash(weights)
assert main(["models"]) == 0
sys.exit(main(["models", "--weights=fast"]))
"""


def test_without_torch_a_file_opens_and_other_weights_name_the_remedy(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, network(tmp_path, LOGITS, ABOUT)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert re.fullmatch(r"error: weights .* need torch .* an ONNX file, .*\n", done.stderr)


def test_an_obstacle_channel_is_listed_with_its_id(tmp_path):
    classes = ["road", "sky", {"name": "obstacle", "id": 254}]
    path = network(tmp_path, LOGITS, ABOUT | {"classes": classes})
    assert middle_row(path) == [0, 1, 254]
    assert load_weights(path).card.classes[2] == OBSTACLE
