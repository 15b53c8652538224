import os
import tempfile
from pathlib import Path

import pytest
import torch

from rt_seg_ros import Segmenter
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.loading import load_weights
from support import BUNDLED

keep_private(os.environ)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does; the nodes inherit it
if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # Triton reads it as kernels are defined


def pytest_configure(config):
    """Each run has its own cache of compiled graphs, which its workers and nodes inherit."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="rt_seg_cache")
        config.add_cleanup(cache.cleanup)
        users = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        os.environ.setdefault("HF_HOME", str(users / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = cache.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """What starts other processes runs on one worker, as ports and /dev/shm are the machine's."""
    for item in items if config.pluginmanager.has_plugin("xdist.plugin") else ():
        with_ros = item.nodeid.startswith("test/ros/") or "with_ros" in item.name
        shares = with_ros or item.path.stem in ("test_bench", "test_own_run")
        item.add_marker(pytest.mark.xdist_group("processes" if shares else item.path.stem))


@pytest.fixture(scope="session")
def street():
    frame = RenderedDrive().frame(20)
    frame.flags.writeable = False
    return frame


@pytest.fixture
def weights():
    return load_weights(BUNDLED)


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter()
