"""Building in the background, changing over, and the cache, on a simulated GPU and TensorRT."""

import sys
import threading
import time
from itertools import count

import pytest

from cuda_stand_in import simulated_gpu
from cuda_support import GPU, assert_like_reference, blotches, onnx_weights, tiny_weights
from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda.tensorrt.orders import Builder, Order
from rt_seg_ros.weights.hashes import weights_hash

onnx = pytest.importorskip("onnx")
building = pytest.importorskip("rt_seg_ros.engines.cuda.tensorrt.building")

GRAPH = """(float[1,3,32,48] x) => (float[1,3,32,48] y) <float[3,1,1] w = {%s, 1, 1}>
{ y = Mul(x, w) }"""
JOB = Job(Size(71, 45), Size(48, 32))
ON_TENSORRT = "TensorRT on a simulated GPU (cuda:0)"


@pytest.fixture(autouse=True)
def simulated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with simulated_gpu():
        monkeypatch.setitem(sys.modules, "triton", None)  # as on a Jetson
        yield


@pytest.fixture
def weights(tmp_path):
    return onnx_weights(tmp_path, GRAPH % 1)


@pytest.fixture
def builds(monkeypatch):
    """The orders, which are fulfilled in this process to save starting another."""
    orders = []
    monkeypatch.setattr(
        Builder, "build", lambda _, order: (orders.append(order), building.fulfil(order))
    )
    return orders


def on_tensorrt(weights, **options):
    return Segmenter(weights=weights.onnx.path, engine="tensorrt", **options)


def serve_until(condition, segmenter, weights):
    """Every frame must get its own mask. Gives the number served."""

    def frames():
        deadline = time.monotonic() + 240
        for seed in count():
            if condition():
                return
            assert time.monotonic() < deadline
            time.sleep(0.2)
            yield blotches(seed, JOB.frame_size)

    for seed, result in enumerate(segmenter.stream(frames(), confidence=True)):
        assert_like_reference(result, weights, blotches(seed, JOB.frame_size), JOB[1], "fp16")
    return seed + 1


def test_frames_are_served_while_another_process_builds_and_then_change_over(weights, tmp_path):
    with on_tensorrt(weights, wait_for_builds=False) as segmenter:
        assert "TensorRT" not in segmenter.engine.name
        assert serve_until(lambda: segmenter.engine.name == ON_TENSORRT, segmenter, weights) > 2
        more = count()
        serve_until(lambda: next(more) == 6, segmenter, weights)
        assert str(segmenter.engine) == f"{ON_TENSORRT}, fp16"
    assert len(list(tmp_path.glob("rt_seg_ros/*.plan"))) == 1, "none for the start-up check's size"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; os.kill(os.getpid(), 9)", "its build died: Killed"),
        ("print('[TRT] noise', flush=True); exit('error: no memory')", "no memory"),
        ("pass", "its build left no plan"),
    ],
)
def test_a_failed_build_leaves_it_serving_with_one_line(code, cause, weights, monkeypatch, caplog):
    monkeypatch.setattr(
        Builder, "command", (sys.executable, "-S", "-c", f"from sys import *;{code}")
    )
    with on_tensorrt(weights, wait_for_builds=False) as segmenter:
        serve_until(lambda: "Not using TensorRT" in caplog.text, segmenter, weights)
        more = count()
        serve_until(lambda: next(more) == 3, segmenter, weights)
        assert "TensorRT" not in segmenter.engine.name
    (warning,) = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert warning.endswith(f": {cause}")
    with on_tensorrt(weights) as waiting, pytest.raises(SettingError, match=cause):
        waiting(blotches(0, JOB.frame_size))


def test_closing_ends_the_build_in_silence(weights, monkeypatch, caplog, tmp_path):
    code = f"import time; open({str(tmp_path / 'began')!r}, 'w'); time.sleep(600)"
    monkeypatch.setattr(Builder, "command", (sys.executable, "-S", "-c", code))
    with on_tensorrt(weights, wait_for_builds=False) as segmenter:
        serve_until((tmp_path / "began").exists, segmenter, weights)
        (waiter,) = [each for each in threading.enumerate() if each.name == "tensorrt"]
    waiter.join(60)
    assert not waiter.is_alive()
    assert "Not using" not in caplog.text


def test_a_command_waits_and_builds_again_only_for_a_damaged_plan(weights, builds):
    rgb = blotches(0, JOB.frame_size)
    for expected_builds, damage in (1, False), (1, True), (2, False):
        with on_tensorrt(weights) as segmenter:
            assert_like_reference(segmenter(rgb), weights, rgb, JOB.input_size, "fp16")
            assert (segmenter.engine.name, len(builds)) == (ON_TENSORRT, expected_builds)
        if damage:
            builds[0].files()["fp16"].write_bytes(b"cut off")


def test_our_own_network_changes_over_from_pytorch(builds, monkeypatch):
    weights = tiny_weights()
    monkeypatch.setattr("rt_seg_ros.segmenter.choose_weights", lambda *_, **__: weights)
    with Segmenter(input_size=JOB[1], engine="tensorrt", wait_for_builds=False) as segmenter:
        assert segmenter.engine.name.startswith("PyTorch on a simulated GPU")
        serve_until(lambda: segmenter.engine.name == ON_TENSORRT, segmenter, weights)
        more = count()
        serve_until(lambda: next(more) == 6, segmenter, weights)
    assert [order.job for order in builds] == [JOB]


def test_a_plan_that_fails_its_check_is_not_kept(builds, tmp_path):
    weights = onnx_weights(tmp_path, GRAPH % 60000)  # overflows in fp16
    with on_tensorrt(weights) as segmenter:
        segmenter(blotches(0, JOB.frame_size))
        assert str(segmenter.engine) == f"{ON_TENSORRT}, fp32"
    with (
        on_tensorrt(weights, precision="fp16") as only,
        pytest.raises(SettingError, match="finite"),
    ):
        only(blotches(0, JOB.frame_size))
    assert [path.stem[-4:] for path in tmp_path.glob("rt_seg_ros/*.plan")] == ["fp32"]


def test_the_cache_tells_apart_external_data_sizes_and_precisions(weights, tmp_path):
    model = onnx.load(path := weights.onnx.path)
    (factors,) = model.graph.initializer
    factors.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(factors), "w"))
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    order = Order(weights, weights_hash(weights), JOB, GPU, ("fp16",))
    files = [order.files()["fp16"]]
    assert order.files()["fp16"] in files
    files.append(order._replace(job=JOB._replace(frame_size=Size(9, 9))).files()["fp16"])
    files.append(order._replace(precisions=("fp16", "fp32")).files()["fp16"])
    (tmp_path / "data").write_bytes(bytes(12))
    assert len({*files, order._replace(digest=weights_hash(weights)).files()["fp16"]}) == 4
    with pytest.raises(EngineError, match="has changed since it was loaded"):
        building.fulfil(order)


def test_an_absent_or_old_tensorrt_is_refused_with_its_remedy(weights, monkeypatch):
    sys.modules["tensorrt"].__version__ = "8.6.2"
    with pytest.raises(SettingError, match=r"TensorRT is 8\.6\.2; install 10 or newer"):
        on_tensorrt(weights)
    with monkeypatch.context() as patch, pytest.raises(SettingError, match="cannot be imported"):
        patch.setitem(sys.modules, "tensorrt", None)
        on_tensorrt(weights)
