"""dino on the engines that `test/models/test_registry.py` cannot reach, and in int8 for real."""

import sys

import cv2
import numpy as np
import pytest
import torch

from cuda_stand_in import simulated_gpu
from cuda_support import GPU, blotches, dashcam
from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.engines.self_check import check_engine
from rt_seg_ros.models.dino import Dino
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.loading import choose_weights

FRAME, INPUT = blotches(0, (90, 50)), Size(75, 42)


@pytest.fixture(params=[0, 2], ids=["plain", "registers"])
def small(request):
    torch.manual_seed(0)
    network = Dino(len(CAMVID), width=64, depth=2, heads=2, grid=7, registers=request.param)
    for each in (network.backbone.positions, network.backbone.extra_tokens):
        each.normal_()
    network.head.head.classifier.bias.data.zero_()
    network.head.reduce.weight.data *= 30  # so that the features decide
    return Weights(network.eval(), Card("dino", CAMVID, INPUT, align_corners=False))


@pytest.mark.parametrize(("precision", "limit"), [("fp32", ""), ("int8", ""), ("int8", "AVX2")])
def test_openvinos_graph_is_the_network(small, precision, limit, monkeypatch):
    from rt_seg_ros.engines.openvino import dino, engine

    if limit:
        monkeypatch.setattr(dino, "has_vnni", lambda: False)
        monkeypatch.setattr(engine, "has_bf16", lambda: False)
    monkeypatch.delattr(engine, "convert")
    check_engine(engine.OpenVinoEngine(small, precision), small, FRAME, INPUT)


def test_its_attention_is_fused_inside_a_cuda_graph(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with simulated_gpu():
        check_engine(CudaEngine(small, GPU, "fp16"), small, FRAME, INPUT)
    with simulated_gpu(executes=False) as card:
        CudaEngine(small, GPU, "fp16").open_slots(Job(Size.of(FRAME), INPUT))
    assert sum("attention" in work.name for work in card.graphs[0]) == 2


def test_it_is_exported_and_tensorrts_sibling_builds_it(small, tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    from rt_seg_ros.deploy.onnx_export import Layout, export
    from rt_seg_ros.engines.cuda.tensorrt.graph import frame_graph, network_graph
    from rt_seg_ros.engines.cuda.tensorrt.plans import build_plan

    export(small, Layout(INPUT), tmp_path / "dino.onnx")  # which checks it
    pytest.importorskip("tensorrt_rtx_libs")
    monkeypatch.setitem(sys.modules, "tensorrt", pytest.importorskip("tensorrt_rtx_bindings"))
    graph = frame_graph(network_graph(small, INPUT), small, Job(Size.of(FRAME), INPUT), "fp16")
    assert len(build_plan(graph.SerializeToString())) > 1000


def test_ranges_from_a_rendered_street_suit_a_real_camera():
    size, rgb = Size(448, 252), next(iter(dashcam())).rgb
    try:
        weights = choose_weights("dino", None)
    except WeightsError as error:
        pytest.skip(str(error))
    frame = cv2.resize(rgb, size)
    with Segmenter("dino", input_size=size, precision="int8") as segmenter:
        assert np.mean(segmenter(frame).mask == reference_mask(weights, frame, size)) > 0.985
