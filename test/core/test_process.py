import os
import signal
import time
from pathlib import Path

import pytest
import torch

from rt_seg_ros.cli import models
from support import run_verb


def test_sigterm_unwinds_as_ctrl_c_does(monkeypatch):
    def run(_arguments):
        try:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(5)
        finally:
            unwound.append(True)

    unwound, before = [], signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(models, "run", run)
    assert run_verb("models") == 130
    assert unwound
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("write", [lambda file: file.write(b"a"), lambda file: torch.save(1, file)])
def test_a_full_disk_is_one_line(write, monkeypatch, capsys):
    def run(_arguments):
        with Path("/dev/full").open("wb") as file:
            write(file)

    monkeypatch.setattr(models, "run", run)
    assert run_verb("models") == 1
    assert capsys.readouterr().err.startswith("error: no space is left on the disk; free some")
