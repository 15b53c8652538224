"""The graphs that TensorRT is given: its sibling for RTX cards builds them without a GPU, and
ONNX Runtime shows that they are right."""

import math
import sys
from importlib import import_module

import cv2
import numpy as np
import pytest

from cuda_support import GPU, NETWORKS, assert_like_reference, blotches, onnx_weights
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job, NotFiniteError, Segmentation
from rt_seg_ros.engines.cuda.tensorrt.plans import PlanEngine, build_plan
from rt_seg_ros.weights.loading import choose_weights

pytest.importorskip("onnx")

from cuda_stand_in import simulated_gpu
from rt_seg_ros.engines.cuda.tensorrt.graph import frame_graph, network_graph
from rt_seg_ros.weights.onnx.runtime import open_session

JOB = Job(Size(71, 45), Size(48, 32))
FRAME = blotches(2, JOB.frame_size)
TAKES = "(float[1,3,32,48] x) => "
LABELS = TAKES + "(int64[1,1,32,48] y) { y = ArgMax<axis=1>(x) }"
ONE_CHANNEL = TAKES + "(float[1,1,32,48] y) { z = ReduceMin<axes=[1]>(x) y = %s(z) }"
TWO = {"classes": ["a", "b"]}


@pytest.fixture
def assert_builds(monkeypatch):
    pytest.importorskip("tensorrt_rtx_libs")
    sibling = import_module("tensorrt_rtx_bindings")

    def check(graph):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "tensorrt", sibling)
            assert len(build_plan(graph)) > 1000

    return check


@pytest.mark.parametrize("model", NETWORKS)
def test_each_networks_graph_builds_and_gives_the_references_mask(model, street, assert_builds):
    weights, job = choose_weights(model, None), Job(Size(213, 121), Size(160, 96))
    network, rgb = network_graph(weights, job.input_size), cv2.resize(street, job.frame_size)
    for precision in ("fp32", "fp16"):
        graph = frame_graph(network, weights, job, precision).SerializeToString()
        mask, tally = open_session(graph).run(["mask", "tally"], {"frame": rgb})
        result = Segmentation(mask, unsure_share=tally.item())
        assert_like_reference(result, weights, rgb, job.input_size, precision)
    assert_builds(graph)


def through_a_slot(weights, precision="fp32"):
    graph = frame_graph(network_graph(weights, JOB.input_size), weights, JOB, precision)
    with simulated_gpu(), pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "triton", None)  # as on a Jetson
        engine = PlanEngine(build_plan(graph.SerializeToString()), weights.card, GPU, precision)
        return graph.SerializeToString(), engine.open_slots(JOB)[0].run(FRAME, confidence=True)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    ("graph", "about"),
    [
        (
            "(float[N,3,H,W] frame) => (float[N,3,H,W] mask) { mask = Identity(frame) }",
            {"input_size": "48x32", "channels": "bgr", "align_corners": True},
        ),
        (TAKES + "(float[1,3,32,48] y) { y = Softmax<axis=1>(x) }", {"align_frame_corners": True}),
        (
            "(uint8[1,32,48,3] x) => (float[1,32,48,3] y) { z = Cast<to=1>(x) y = Sqrt(z) }",
            {"mean": None, "std": None},
        ),
        ("(float16[1,3,32,48] x) => (float16[1,3,32,48] y) { y = Neg(x) }", {}),
        (ONE_CHANNEL % "Sigmoid", TWO),
        (ONE_CHANNEL % "Identity", TWO | {"gives": "logits"}),
        (LABELS, {"classes": ["a", {"name": "b", "id": 9}, "c"]}),
        (TAKES + "(uint8[1,32,48] y) { z = ArgMax<axis=1, keepdims=0>(x) y = Cast<to=2>(z) }", {}),
    ],
    ids=["any size", "softmax", "bytes", "half", "sigmoid", "one logit", "labels", "byte labels"],
)
def test_somebody_elses_graph_builds_and_runs(graph, about, precision, tmp_path, assert_builds):
    weights = onnx_weights(tmp_path, graph, **about)
    wrapped, result = through_a_slot(weights, precision)
    assert len(np.unique(result.mask)) > 1
    only_labels = weights.card.resized == "labels"
    assert (result.confidence is None) == (result.unsure_share is None) == only_labels
    assert_like_reference(result, weights, FRAME, JOB.input_size, precision)
    if precision == "fp16":
        assert_builds(wrapped)


def test_the_unsure_share_does_not_depend_on_the_confidence_with_triton(tmp_path):
    fused_ends = pytest.importorskip("rt_seg_ros.engines.cuda.fused_ends")
    weights = onnx_weights(tmp_path, TAKES + "(float[1,3,32,48] y) { y = Identity(x) }")
    graph = frame_graph(network_graph(weights, JOB.input_size), weights, JOB, "fp32")
    with simulated_gpu():
        assert math.prod(JOB.input_size) > fused_ends.CELLS, "the kernel has several tallies"
        engine = PlanEngine(build_plan(graph.SerializeToString()), weights.card, GPU, "fp32")
        slot = engine.open_slots(JOB)[0]
        for confidence in (False, True, False):
            result = slot.run(FRAME, confidence=confidence)
            assert_like_reference(result, weights, FRAME, JOB.input_size)


def test_scores_that_overflow_give_no_mask(tmp_path):
    graph = TAKES + "(float[1,3,32,48] y) { z = Mul(x, x) w = Mul(z, z) y = Exp(w) }"
    weights = onnx_weights(tmp_path, graph, gives="logits", std=[60, 60, 60])
    with pytest.raises(NotFiniteError):
        through_a_slot(weights, "fp16")


def test_a_label_that_is_not_listed_gives_no_mask(tmp_path):
    weights = onnx_weights(tmp_path, LABELS)
    del weights.onnx.label_set.meanings[2]
    with pytest.raises(EngineError, match="gives a label that its YAML file lacks"):
        through_a_slot(weights)
