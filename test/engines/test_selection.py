import platform
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.engines.devices import choose_device, unusable_card_fix
from rt_seg_ros.engines.selection import candidates
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights
from support import needs_cuda

SMALL = {"device": "cpu", "input_size": (160, 96)}


@pytest.fixture
def saved(weights, tmp_path):
    def save(**changes):
        path = tmp_path / "changed.safetensors"
        save_weights(Weights(weights.network, replace(weights.card, **changes)), path)
        return path

    return save


def test_an_engine_that_disagrees_is_passed_over_or_refused(weights, saved, caplog):
    spoilt = saved(int8_ranges=dict.fromkeys(weights.card.int8_ranges, (0.0, 0.01)))
    assert Segmenter(weights=spoilt, **SMALL).engine.precision == "fp32"
    assert "Not using OpenVINO in int8: it disagrees with the PyTorch reference" in caplog.text
    with pytest.raises(EngineError, match="OpenVINO in int8: it disagrees"):
        Segmenter(weights=spoilt, precision="int8", **SMALL)


def test_weights_that_overflow_start_no_engine(weights, saved):
    weights.network.head.classifier.weight.data.fill_(3e38)
    with pytest.raises(EngineError, match=r"no engine .*passed its self-check.*not finite"):
        Segmenter(weights=saved(), precision="fp32", **SMALL)


def test_int8_without_ranges_is_refused(saved):
    with pytest.raises(SettingError, match=r"carry no ranges; .*rt-seg calibrate"):
        Segmenter(weights=saved(int8_ranges={}), precision="int8")


@pytest.mark.parametrize(
    ("machine", "engine", "precision", "expected"),
    [
        ("x86_64", "auto", "auto", ["OpenVINO in int8", "OpenVINO in fp32", "PyTorch in fp32"]),
        ("aarch64", "auto", "auto", ["OpenVINO in fp32", "PyTorch in fp32"]),
        ("x86_64", "auto", "fp32", ["OpenVINO in fp32", "PyTorch in fp32"]),
        ("x86_64", "openvino", "auto", ["OpenVINO in int8", "OpenVINO in fp32"]),
        ("x86_64", "pytorch", "auto", ["PyTorch in fp32"]),
    ],
)
def test_only_what_the_settings_allow_is_tried(
    machine, engine, precision, expected, weights, monkeypatch
):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    found = candidates(
        weights, engine=engine, device="cpu", precision=precision, threads=0, wait_for_builds=True
    )
    assert [each.label for each in found] == expected


def test_int8_on_arm_points_to_the_onnx_file(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(SettingError, match="rt-seg export --precision int8"):
        Segmenter(precision="int8")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_without_cuda_is_an_error():
    with pytest.raises(SettingError, match="device is 'cuda', but CUDA is not available"):
        choose_device("cuda")
    assert choose_device("auto").type == "cpu"


@needs_cuda
def test_auto_takes_the_gpu_in_fp16():
    engine = Segmenter().engine
    assert (engine.device.type, engine.precision) == ("cuda", "fp16")


@pytest.mark.parametrize(
    ("file", "content", "cuda", "fix"),
    [
        ("sys/bus/pci/devices/0/vendor", "0x8086\n", None, None),
        ("sys/bus/pci/devices/0/vendor", "0x10de\n", "12.4", "install NVIDIA's driver"),
        ("proc/driver/nvidia/version", "", None, "install a CUDA build"),
        ("proc/driver/nvidia/version", "", "12.4", "driver to one for CUDA 12.4"),
        ("etc/nv_tegra_release", "", None, "JetPack"),
    ],
)
def test_a_card_that_torch_cannot_use_gets_its_fix(file, content, cuda, fix, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(content)
    found = unusable_card_fix(tmp_path)
    assert fix in found if fix else found is None


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("library", "variable", "module"),
    [
        ("openvino", "OPENVINO_TELEMETRY_OPTOUT", "engines.openvino.engine"),
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "deploy.onnx_export"),
    ],
)
def test_telemetry_is_off_before_a_library_is_imported(library, variable, module):
    done = run_python(f"""
import os, sys
os.environ.pop("{variable}", None)
class Watcher:
    def find_spec(name, *_):
        if name == "{library}":
            print(os.environ.get("{variable}"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watcher)
import rt_seg_ros.{module}
""")
    assert done.stdout == "1\n"


def test_threads_limits_every_library():
    done = run_python("""
import cv2, torch
from rt_seg_ros import Segmenter
segmenter = Segmenter(device="cpu", input_size=(64, 64), threads=1)
(model,) = segmenter.engine._in_use.values()
print(model.get_property("INFERENCE_NUM_THREADS"), torch.get_num_threads(), cv2.getNumThreads())
""")
    assert done.stdout == "1 1 1\n"


def test_inference_survives_broken_openvino_and_numba_and_needs_no_ros_or_training(tmp_path):
    (tmp_path / "numba.py").write_text("raise AttributeError('coverage has no types')")
    (tmp_path / "openvino.py").write_text("raise OSError('wrong ELF class')")
    done = run_python(f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
sys.modules.update(dict.fromkeys(["rclpy", "rosbags", "triton", "rt_seg_ros.training"]))
from rt_seg_ros import Segmenter
from rt_seg_ros.sources.rendered import RenderedDrive
segmenter = Segmenter(device="cpu")
print(segmenter.engine, segmenter(RenderedDrive().frame(9)).mask[[-9, 9], 320])
""")
    assert done.stdout == "PyTorch on the CPU, fp32 [ 0 10]\n"
    assert "openvino cannot be imported (it is broken: OSError: wrong ELF class)" in done.stderr
