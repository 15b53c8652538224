import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights import catalogue
from rt_seg_ros.weights.loading import choose_weights
from support import BUNDLED, run_verb, shared

CONTENT = BUNDLED.read_bytes()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the bundled file as stdc1's `cityscapes`."""
    served = SimpleNamespace(body=CONTENT, length=len(CONTENT), status=200, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.send_header("Content-Length", str(served.length))
            self.end_headers()
            self.wfile.write(served.body)

    digits = hashlib.sha256(CONTENT).hexdigest()[:8]
    served.entry = replace(catalogue.CATALOGUE[0], location=f"stdc/stand_in-{digits}.pth")
    monkeypatch.setattr(catalogue, "CATALOGUE", [served.entry])
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        monkeypatch.setenv("RT_SEG_ROS_MIRROR", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield served
        http.shutdown()


def test_a_name_downloads_once_with_progress(server, capsys):
    assert choose_weights("stdc1", "cityscapes").card.model == "stdc1"
    assert "100%" in capsys.readouterr().err
    assert choose_weights(None, "cityscapes").card.model == "stdc1"
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": CONTENT[:999]}, "cut off or altered"),
        ({"body": b"<html>Sign in", "length": 13}, "cut off or altered"),
        ({"body": b"", "length": 0, "status": 404}, "404"),
    ],
    ids=["interrupted", "captive portal", "gone"],
)
def test_a_failed_download_leaves_nothing_and_the_next_succeeds(server, fault, cause):
    healthy = vars(server).copy()
    vars(server).update(fault)
    with pytest.raises(WeightsError, match=f"cannot download .*{cause}.*try again"):
        choose_weights("stdc1", "cityscapes")
    assert not list(catalogue.cache_folder().iterdir())
    vars(server).update(healthy)
    assert server.entry.fetch().read_bytes() == CONTENT


def test_a_damaged_copy_is_replaced(server):
    server.entry.fetch().write_bytes(CONTENT[:-1] + b"?")
    assert server.entry.fetch().read_bytes() == CONTENT


def test_models_lists_and_fetches(server, capsys):
    def on_disk():
        assert run_verb("models", "--model=stdc1") == 0
        return [line.split()[-1] for line in capsys.readouterr().out.splitlines() if "74.9" in line]

    assert on_disk() == ["no"]
    assert run_verb("models", "--weights=cityscapes") == 0
    assert on_disk() == ["yes"]


def test_entries_are_the_published_ones():
    lines = shared("NETWORKS.md").read_text().splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if "_cityscapes | " in line]
    published = {f"{name}/{name}_{suffix}.pth": float(miou) for name, suffix, miou in rows}
    assert {e.location.partition("/")[2]: e.miou for e in catalogue.CATALOGUE} == published
    assert len({(entry.model, entry.name) for entry in catalogue.CATALOGUE}) == len(published)
