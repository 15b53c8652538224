"""The parts of the benchmark that need a GPU, as far as they run without one."""

import os
import shutil
import subprocess
import sys

import cv2
import torch

from cuda_stand_in import simulated_gpu
from cuda_support import blotches, tiny_weights
from rt_seg_ros.benchmark.contenders import Baseline, CompiledPyTorch
from rt_seg_ros.benchmark.optimisations import time_without_each
from rt_seg_ros.benchmark.results import optimisations_table
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.cuda import engine
from rt_seg_ros.engines.reference import reference_mask
from support import BUNDLED, ROOT

SIZE = Size(32, 32)


def test_each_optimisation_is_left_out_in_turn_and_a_failure_costs_only_its_rows(monkeypatch):
    def fail(network):
        raise RuntimeError("no engine was found")

    monkeypatch.setattr(engine, "pool_by_product", fail)
    with simulated_gpu():
        monkeypatch.setitem(sys.modules, "triton", None)
        rows = time_without_each(tiny_weights(), "cuda:0", "fp16", SIZE, [blotches(0, SIZE)], 0.01)
    _, *table = optimisations_table(rows)
    assert len(table) == len(engine.OPTIMISATIONS) + 3
    assert [name for name, median, _ in table if median != "failed"] == [
        "without pooling-product",
        "without all of them",
    ]


def test_the_compiled_baseline_gives_the_references_mask(weights, street, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda function, mode: function)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)  # so that it is put back
    rgb, stated = cv2.resize(street, (64, 48)), weights.card.preprocessing
    mask, _ = CompiledPyTorch(Baseline(BUNDLED, SIZE, stated.mean, stated.std, "cpu", 0)).segment(
        rgb
    )
    assert (weights.card.class_ids[mask] == reference_mask(weights, rgb, SIZE)).mean() > 0.98


def test_the_script_carries_on_past_a_failure_and_reports_it(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (frames := tmp_path / "my frames").mkdir()
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\nprintf "[%s]" "$@"\n[ "$2" != pytest ]\n')
    python.chmod(0o755)
    done = subprocess.run(
        [tmp_path / "scripts/gpu", frames],
        env=os.environ | {"PYTHON": str(python), "EVERYTHING": ""},
        capture_output=True,
    )
    summary = (tmp_path / "out/gpu/summary.log").read_text().splitlines()
    assert [line.partition(" after")[0] for line in summary] == [
        "tests: FAILED",
        "stress: FAILED",
        "optimisations: passed",
        "baselines: passed",
    ]
    assert f"[bench][{frames}]" in (tmp_path / "out/gpu/baselines.log").read_text()
    assert done.returncode == 1
