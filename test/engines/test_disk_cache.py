import numpy as np
import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.engines import disk_cache, reference
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.openvino import engine


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "rt_seg_ros/engines"


def test_a_second_start_neither_builds_a_graph_nor_runs_the_reference(street, monkeypatch):
    settings = {"input_size": (96, 64), "device": "cpu", "precision": "int8"}
    first = Segmenter(**settings)(street).mask
    monkeypatch.delattr(engine, "frame_model")
    monkeypatch.delattr(reference, "head_logits")
    np.testing.assert_array_equal(Segmenter(**settings)(street).mask, first)


def test_other_weights_and_another_processor_get_their_own_entry(weights, monkeypatch):
    assert DiskCache(weights).get("key", lambda: b"first") == b"first"
    assert DiskCache(weights).get("key", lambda: b"again") == b"first"
    next(weights.network.parameters()).data[0, 0, 0, 0] += 1
    assert DiskCache(weights).get("key", lambda: b"retrained") == b"retrained"
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "SSE41")
    assert DiskCache(weights).read("key") is None


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-1], lambda old: old.upper()])
def test_a_damaged_entry_is_made_anew(damage, weights, folder):
    cache = DiskCache(weights)
    cache.write("key", b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get("key", lambda: b"anew") == cache.read("key") == b"anew"


def test_it_works_where_nothing_can_be_kept(weights, folder):
    folder.parent.write_text("a file in the way")
    assert DiskCache(weights).get("key", lambda: b"made") == b"made"


def test_it_stays_within_its_limit(weights, folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "_BYTES_KEPT", 3500)
    cache = DiskCache(weights)
    for key in range(9):
        cache.write(key, bytes(1000))
    assert len(list(folder.iterdir())) == 3
    assert cache.read(8) == bytes(1000)
