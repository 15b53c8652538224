"""The Triton kernels, with their real tiles: on a card, or else in Triton's interpreter."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from cuda_stand_in import HAS_CARD
from cuda_support import GPU, blotches, tiny_weights
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda.results import Result
from rt_seg_ros.engines.reference import network_input, resize_logits, unsure_share
from rt_seg_ros.weights.card import Preprocessing

pytest.importorskip("triton")

from rt_seg_ros.engines.cuda import depthwise, fused_ends
from rt_seg_ros.engines.cuda.fused_ends import FusedEnds
from rt_seg_ros.engines.cuda.fusion import probed
from rt_seg_ros.models.blocks import Network, fold_batch_norm
from rt_seg_ros.models.fcenet import Unit
from rt_seg_ros.models.tracing import trace

DEVICE = GPU if HAS_CARD else torch.device("cpu")
CARD = tiny_weights().card


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize(
    ("frame_size", "input_size", "dtype"),
    [
        (Size(131, 97), Size(37, 33), torch.float32),
        (Size(13, 5), Size(35, 32), torch.float16),
        (Size(1, 1), Size(32, 32), torch.float32),
    ],
)
def test_the_input_equals_the_reference(frame_size, input_size, dtype, corners):
    card = replace(CARD, preprocessing=Preprocessing(align_corners=corners))
    frame = torch.from_numpy(blotches(0, frame_size)) ^ 0x55  # with sharp steps
    image = FusedEnds(card, Job(frame_size, input_size), DEVICE).normalise(frame.to(DEVICE), dtype)
    assert image.is_contiguous(memory_format=torch.channels_last)
    expected = network_input(frame, card, input_size).to(dtype)
    torch.testing.assert_close(image.cpu(), expected, atol=1e-4, rtol=1e-3)


def finished(card, scores, size, *, confidence=True):
    result = Result(size, DEVICE)
    ends = FusedEnds(card, Job(size, size), DEVICE)
    ends.finish(scores.to(DEVICE), result, confidence=confidence)
    return result


def random_logits(cells):
    return 2 * torch.randn(1, 4, *cells.shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize(
    ("cells", "size", "resized", "form"),
    [
        (Size(9, 3), Size(131, 37), "logits", {"memory_format": torch.channels_last}),
        (Size(7, 5), Size(23, 11), "probabilities", {}),
        (Size(19, 11), Size(5, 3), "logits", {"dtype": torch.float16}),
        (Size(1, 1), Size(3, 9), "logits", {}),
        (Size(3, 2), Size(1, 1), "logits", {}),
    ],
)
def test_mask_confidence_and_unsure_share_equal_the_reference(cells, size, resized, form, corners):
    card = replace(CARD, align_corners=corners, resized=resized)
    logits = random_logits(cells).to(**form)
    result = finished(card, logits if resized == "logits" else logits.softmax(1), size)
    best, winners = resize_logits(logits.float(), card, size)[0].softmax(0).max(0)
    assert torch.equal(result.mask.cpu(), torch.from_numpy(card.class_ids)[winners])
    assert (result.confidence.cpu() - 255 * best).abs().max() < 0.501
    assert result.tallies.sum().item() == pytest.approx(unsure_share(logits.float()).item())


def test_a_cropped_view_gives_its_mask_and_no_confidence_unless_asked():
    logits, size = random_logits(Size(9, 6))[:, :, :3, :7], Size(15, 7)
    result = finished(CARD, logits, size, confidence=False)
    winners = resize_logits(logits, CARD, size)[0].argmax(0)
    assert torch.equal(result.mask.cpu(), torch.from_numpy(CARD.class_ids)[winners])
    assert not result.confidence.any()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with numpy
@pytest.mark.parametrize("fault", [torch.nan, torch.inf, -torch.inf, 0])
def test_one_bad_logit_voids_the_mask_even_where_no_pixel_reads_it(fault, monkeypatch):
    monkeypatch.setattr(fused_ends, "TALLIES", 2)  # so that a program takes several turns
    logits = random_logits(Size(21, 19))
    logits[0, 2, -1, -1] = fault
    tallies = finished(CARD, logits, Size(1, 1)).tallies
    assert (tallies.min() < 0) == (fault != 0)
    assert fault or tallies.sum().item() == pytest.approx(unsure_share(logits).item())


class Wrapped(Network):
    def __init__(self, layer):
        super().__init__()
        self.widen, self.layer = nn.Conv2d(3, 70, 1), layer

    def forward(self, image):
        return self.layer(self.widen(image))


@pytest.mark.parametrize(
    ("layer", "is_replaced"),
    [
        (lambda: nn.AvgPool2d(3, stride=2, padding=1), True),
        (lambda: nn.Conv2d(70, 70, 3, 2, padding=1, groups=70), True),
        (lambda: nn.Conv2d(70, 70, 3, padding=4, dilation=4, groups=70, bias=False), True),
        (lambda: Unit(70, 70, (3, 1), groups=70, dilation=2), True),
        (lambda: Unit(70, 70, (1, 3), groups=70, dilation=16), True),
        (lambda: nn.AvgPool2d(3, padding=1, count_include_pad=False), False),
        (lambda: nn.AvgPool2d(2), False),
        (lambda: nn.Conv2d(70, 70, 3, groups=70), False),
        (lambda: nn.Conv2d(70, 70, 3, padding=1, groups=35), False),
    ],
)
def test_depthwise_layers_give_what_torch_gives(layer, is_replaced):
    torch.manual_seed(0)
    network, image = fold_batch_norm(Wrapped(layer())), torch.randn(1, 3, 7, 10)
    expected, traced = network(image), trace(network)
    depthwise.fuse_depthwise(traced, probed(traced))
    last = list(traced.graph.nodes)[-2]
    assert isinstance(traced.get_submodule(last.target), depthwise.Depthwise) == is_replaced
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.testing.assert_close(traced.to(DEVICE)(image.to(DEVICE)).cpu(), expected)


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from rt_seg_ros.engines.cuda import kernels

POINTERS = dict(frame="u8", mask="u8", confidence="u8", ids="u8", band_starts="i32")
POINTERS |= dict.fromkeys(["row_at", "column_at", "mean", "std", "tallies"], "fp32")
FLOATS = ["image", "scores", "source", "result", "taps", "bias", "slope"]
for arch, floats, softmax in (87, "fp16", True), (90, "fp32", False):
    pointers = POINTERS | dict.fromkeys(FLOATS, floats)
    known = dict(UNSURE_BELOW=0.5, CLASSES=19, SOFTMAX=softmax, CONFIDENCE=True, **{sizes})
    known |= dict(TAP_ROWS=3, TAP_COLUMNS=3, ROW_STRIDE=2, COLUMN_STRIDE=2)
    known |= dict(ROW_DILATION=1, COLUMN_DILATION=1)
    for kernel in kernels.normalise_frame, kernels.finish_scores, kernels.depthwise:
        constants = {{name: known[name] for name in kernel.arg_names if name.isupper()}}
        types = {{n: f"*{{pointers[n]}}" if n in pointers else "i32" for n in kernel.arg_names}}
        source = ASTSource(kernel, types | dict.fromkeys(constants, "constexpr"), constants)
        compiled = triton.compile(source, GPUTarget("cuda", arch, 32))
        print(arch, compiled.asm["cubin"][1:4].decode())
"""


def test_all_compile_for_orin_and_h100():
    sizes = {name: getattr(fused_ends, name) for name in ("BLOCK", "CELLS", "ROWS", "COLUMNS")}
    sizes |= {"PIXELS": depthwise.PIXELS, "LANES": depthwise.LANES}
    done = subprocess.run(
        [sys.executable, "-c", COMPILE.format(sizes=sizes)],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == 3 * ["87 ELF"] + 3 * ["90 ELF"], done.stderr
