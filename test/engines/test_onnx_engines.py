"""ONNX files on both of the CPU's runtimes."""

import time

import numpy as np
import pytest

from onnx_support import network
from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.engines.choice import Candidate
from rt_seg_ros.engines.devices import CPU
from rt_seg_ros.engines.onnx.on_runtime import OnnxEngine
from rt_seg_ros.engines.onnx.race import fastest_first
from rt_seg_ros.weights.loading import load_weights

NOISE = np.random.default_rng(0).integers(256, size=(32, 48, 3), dtype=np.uint8)
BYTES = {"classes": ["a", "b", "c"]}
FLOATS = BYTES | {"mean": [100.1, 120.4, 140.7], "std": [50, 60, 70]}
LOGITS = "(float[1,3,32,48] x) => (float[1,3,32,48] y) { y = Identity(x) }"
QUANTISED = """(float[1,3,32,48] x) => (float[1,3,32,48] y) <float s = {0.03}, uint8 z = {128}>
    { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""


@pytest.mark.parametrize(
    ("graph", "about"),
    [
        (LOGITS, FLOATS | {"channels": "bgr"}),
        (LOGITS.replace("float", "float16"), FLOATS),
        (LOGITS.replace("1,3,32,48", "N,C,H,W"), FLOATS | {"input_size": "48x32"}),
        (LOGITS.replace("1,3,32,48", "1,32,48,3").replace("Identity", "Softmax"), FLOATS),
        ("(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMax<axis=1>(x) }", FLOATS),
        ("(uint8[1,32,48,3] x) => (float[1,32,48,3] y) { y = Cast<to=1>(x) }", BYTES),
    ],
    ids=["bgr", "half", "any size", "channels last", "labels", "bytes"],
)
def test_openvino_gives_onnx_runtimes_result(graph, about, tmp_path):
    path = network(tmp_path, graph, about)
    exact, other = (
        Segmenter(weights=path, device="cpu", precision="fp32", engine=engine)
        for engine in ("onnxruntime", "openvino")
    )
    assert str(exact.engine) == "ONNX Runtime on the CPU, fp32"
    assert str(other.engine) == "OpenVINO on the CPU, fp32"
    assert (exact(NOISE).mask == other(NOISE).mask).mean() > 0.998
    assert other(NOISE).unsure_share == pytest.approx(exact(NOISE).unsure_share, abs=0.01)


@pytest.mark.parametrize(
    "graph",
    [
        LOGITS.replace("Identity", "Softmax<axis=1>"),
        "(float[1,3,32,48] x) => (int64[1,1,32,48] y) { y = ArgMax<axis=1>(x) }",
    ],
)
def test_probabilities_and_labels_have_logits_too(graph, tmp_path):
    segmenter = Segmenter(weights=network(tmp_path, graph, FLOATS), engine="onnxruntime")
    logits = segmenter.logits(NOISE)
    np.testing.assert_allclose(np.exp(logits).sum(2), 1, atol=1e-4)
    np.testing.assert_array_equal(segmenter.card.class_ids[logits.argmax(2)], segmenter(NOISE).mask)


def test_a_quantised_file_is_not_called_fp32(tmp_path):
    path = network(tmp_path, QUANTISED, FLOATS)
    assert Segmenter(weights=path, device="cpu").engine.precision == "int8"
    with pytest.raises(SettingError, match="valid values: auto, int8"):
        Segmenter(weights=path, precision="fp32")


def test_the_race_drops_what_fails_or_changes_the_mask_and_is_run_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    weights, now = load_weights(network(tmp_path, LOGITS, FLOATS)), [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def runner(label, seconds, precision="fp32", spoil=lambda rgb: rgb):
        class Timed(OnnxEngine):
            def open_slots(self, job):
                if not seconds:
                    raise EngineError("no such operator")
                slot, self.precision = super().open_slots(job)[0], precision
                load = slot.load
                slot.load = lambda rgb: (load(spoil(rgb)), now.insert(0, now[0] + seconds))
                return [slot]

        return Candidate(label, lambda: Timed(weights, CPU))

    field = [
        runner("slow", 0.09),
        runner("failing", 0),
        runner("fast", 0.05),
        runner("hardly faster", 0.049, "bf16"),
        runner("inexact", 0.01, "bf16", np.flipud),
    ]
    for _ in range(2):
        assert [x.label for x in fastest_first(weights, field)] == ["fast", "hardly faster", "slow"]
        field = [each._replace(build=None) for each in field]
