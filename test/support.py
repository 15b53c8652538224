"""Paths and helpers that tests in several folders use."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
import torch

from rt_seg_ros.cli.main import main
from rt_seg_ros.weights import bundled_files

ROOT = Path(__file__).parents[1]
BUNDLED = bundled_files.find("stdc1", None)
ROAD, SKY = 0, 10

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def shared(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is not part of the repository")
    return path


def share_of(mask, class_id, *, rows, columns):
    """Of a region given in fractions of the height and width."""
    (top, bottom), (left, right) = (
        [int(share * side) for share in span]
        for span, side in zip((rows, columns), mask.shape, strict=True)
    )
    return (mask[top:bottom, left:right] == class_id).mean()


def assert_road_and_sky(mask):
    assert share_of(mask, ROAD, rows=(0.75, 1), columns=(0.35, 0.65)) > 0.97
    assert share_of(mask, SKY, rows=(0, 0.25), columns=(0.4, 0.55)) > 0.97


def evaluate(source, out, *options):
    assert main(["eval", *map(str, (source, "--out", out, *options))]) == 0
    return json.loads((out / "metrics.json").read_text())


def run_verb(*words):
    return main([str(word) for word in words])


def sky_over_road(horizon, size=(96, 64)):
    """A frame, and where its sky is."""
    is_sky = np.arange(size[1])[:, None].repeat(size[0], 1) < horizon
    return np.where(is_sky, 220, 70).astype(np.uint8)[..., None].repeat(3, 2), is_sky


def imported_names(path):
    """Also those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + each.name for each in node.names)
