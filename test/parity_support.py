"""Checkpoints with the published keys and synthetic values."""

import json
import runpy

import torch

from support import shared


def synthetic():
    return runpy.run_path(str(shared("parity/synthetic_weights.py")))


def published_state(name):
    keys = json.loads(shared(f"parity/{name}/keys.json").read_text())["keys"]
    tensor = synthetic()["tensor"]
    return {key: torch.as_tensor(tensor(key, about["shape"])) for key, about in keys.items()}


def saved(content, path, **options):
    torch.save(content, path, **options)
    return path
