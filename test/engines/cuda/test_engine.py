"""The PyTorch engine for GPUs as a whole: on a card, or else on a simulated one."""

import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from cuda_stand_in import simulated_gpu
from cuda_support import GPU, NETWORKS, TwoLayers, assert_like_reference, blotches, tiny_weights
from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job, NotFiniteError
from rt_seg_ros.engines.cuda import slots
from rt_seg_ros.engines.cuda.engine import OPTIMISATIONS, CudaEngine
from rt_seg_ros.engines.cuda.fusion import (
    PyramidProduct,
    fuse_convolutions,
    pool_by_product,
    probed,
)
from rt_seg_ros.engines.self_check import check_engine
from rt_seg_ros.models.blocks import ConvBN, fold_batch_norm, global_average
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.models.tracing import trace
from rt_seg_ros.weights.card import Preprocessing, Weights
from rt_seg_ros.weights.loading import choose_weights

JOB = Job(Size(45, 27), Size(35, 33))
FRAME = blotches(1, JOB.frame_size)


def first_slot(weights, precision="fp32", without=(), job=JOB):
    return CudaEngine(weights, GPU, precision, without).open_slots(job)[0]


@pytest.mark.parametrize("model", NETWORKS)
def test_each_network_gives_the_references_mask_once_fused(model, gpu, street):
    weights = choose_weights(model, None)
    engine = CudaEngine(weights, GPU, "fp16", ["triton", "graphs"])
    engine.frames_in_flight = 0  # one slot is enough
    check_engine(engine, weights, cv2.resize(street, (131, 83)), Size(101, 67))


@pytest.mark.parametrize(
    ("without", "card"),
    [
        ((), {}),
        (("channels-last",), {"resized": "probabilities"}),
        (OPTIMISATIONS, {"resized": "probabilities"}),
        (("triton",), {"align_corners": True, "preprocessing": Preprocessing(align_corners=True)}),
    ],
)
def test_optimisations_change_no_result(without, card, gpu):
    weights = tiny_weights(**card)
    result = first_slot(weights, without=without).run(FRAME, confidence=True)
    assert 0 < result.unsure_share < 1
    assert_like_reference(result, weights, FRAME, JOB.input_size)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with numpy
@pytest.mark.parametrize("without", [(), ("triton",)])
def test_overflow_that_only_fp16_has_is_caught(without, gpu):
    weights = tiny_weights()
    weights.network.classifier.weight.data *= 5e3
    weights.network.block.conv.weight.data *= 100
    assert first_slot(weights, "fp32", ["triton"]).run(FRAME).mask.any()
    with pytest.raises(NotFiniteError):
        first_slot(weights, "fp16", without).run(FRAME)


def test_an_overflow_inside_the_network_is_not_swallowed_by_fused_relus(gpu):
    weights = tiny_weights()
    weights.network.block.conv.weight.data *= 2e5
    later = [ConvBN(8, 8, 3).eval() for _ in range(3)]
    weights.network.block = nn.Sequential(weights.network.block, *later)
    with pytest.raises(NotFiniteError):
        first_slot(weights, "fp16", ["triton"]).run(FRAME)


def test_a_resnets_shortcuts_and_a_pyramid_need_no_kernel_of_their_own():
    traced = trace(fold_batch_norm(build_network("icnet", 4, {"depth": 18})))
    fuse_convolutions(traced, probed(traced))
    pool_by_product(traced)
    called = [node.target for node in traced.graph.nodes if node.op == "call_function"]
    assert nn.functional.adaptive_avg_pool2d not in called
    assert called.count(torch.relu) == 2  # where two branches meet, each after a ReLU


def test_a_large_frame_is_copied_whole_in_parts(gpu, monkeypatch):
    monkeypatch.setattr(slots, "_LARGE_FRAME_BYTES", 0)
    slot = first_slot(tiny_weights(), without=["triton"])
    slot.load(FRAME[::-1, :, ::-1])
    np.testing.assert_array_equal(slot.frame, FRAME[::-1, :, ::-1])


@pytest.mark.parametrize(
    "keep",
    [
        lambda result: result.mask,
        lambda result: result.mask[3:][:, ::2].T,
        lambda result: result.confidence[1:],
        lambda result: torch.from_numpy(result.mask[2:]),
        lambda result: result.mask.data,
    ],
)
def test_a_buffer_is_reused_only_when_the_caller_has_dropped_all_of_it(keep, gpu):
    slot = first_slot(tiny_weights(), without=["triton"])
    first = slot.run(FRAME, confidence=True)
    address, kept = first.mask.ctypes.data, keep(first)
    before = np.asarray(kept).copy()
    del first
    later = [slot.run(blotches(n, JOB.frame_size), confidence=True).mask for n in (2, 3)]
    np.testing.assert_array_equal(np.asarray(kept), before)
    assert (later[0] != later[1]).any()
    del kept
    assert slot.run(FRAME).mask.ctypes.data == address


def test_a_shortcut_that_broadcasts_is_not_fused(gpu):
    class WithContext(TwoLayers):
        def forward(self, image):
            features = self.block(image)
            context = global_average(features[:, :4])
            return torch.relu(self.classifier(features) + context) + context  # no ties at zero

    torch.manual_seed(0)
    weights = Weights(WithContext().eval(), tiny_weights().card)
    assert_like_reference(
        first_slot(weights, without=["triton"]).run(FRAME), weights, FRAME, JOB.input_size
    )


@pytest.mark.parametrize("shape", [(13, 7), (2, 5), (12, 24)])
def test_the_product_equals_pooling(shape):
    features, levels = torch.randn(1, 5, *shape), (1, 2, 3, 6)
    for bins, pooled in zip(levels, PyramidProduct(levels)(features), strict=True):
        torch.testing.assert_close(pooled, nn.functional.adaptive_avg_pool2d(features, bins))


def test_a_triton_that_cannot_compile_costs_neither_the_gpu_nor_fp16(monkeypatch, caplog):
    kernels = pytest.importorskip("rt_seg_ros.engines.cuda.kernels")

    class NoCompiler:
        def __getitem__(self, grid):
            raise OSError("Failed to find C compiler")

    caplog.set_level("INFO")
    monkeypatch.setattr("rt_seg_ros.segmenter.choose_weights", lambda *_, **__: tiny_weights())
    with simulated_gpu(), monkeypatch.context() as patch:
        patch.setattr(kernels, "normalise_frame", NoCompiler())
        engine = Segmenter().engine
    assert str(engine) == "PyTorch on a simulated GPU (cuda:0) without triton, fp16"
    assert "Failed to find C compiler" in caplog.text
    assert "TensorRT is installed" in caplog.text


def test_a_machine_without_triton_says_so(gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    assert CudaEngine(tiny_weights(), GPU, "fp16").name.endswith("without triton")


def test_the_papers_stdc1_stays_within_its_kernels_and_bytes():
    """With `-s`, this prints the counts."""
    pytest.importorskip("triton")
    card = replace(tiny_weights().card, classes=CITYSCAPES)
    weights, counts = Weights(build_network("stdc1", 19).eval(), card), []
    for without in ((), ("triton",), ("triton", "cudnn-fusion")):
        with simulated_gpu(executes=False, large_tiles=False) as simulated:
            engine = CudaEngine(weights, GPU, "fp16", without)
            engine.frames_in_flight = 0
            engine.open_slots(Job(Size(2048, 1024), Size(1024, 512)))
        with_confidence = simulated.graphs[1]
        kernels = sum(each.kernels for each in with_confidence)
        counts.append((kernels, round(sum(each.bytes for each in with_confidence) / 1e6)))
        print("without", without, "kernels and MB:", counts[-1])
    (kernels, megabytes), *_ = counts
    assert 41 < kernels <= 80 and 148 < megabytes <= 270  # the convolutions alone need the least
