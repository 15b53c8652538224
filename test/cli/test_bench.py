import re

import pytest

from rt_seg_ros.cli.main import main


def test_both_contenders_and_their_ratio_are_shown(capsys):
    assert main(["bench", "--camera-size=320x160", "--input-size=160x80", "--rounds=2"]) == 0
    output = capsys.readouterr().out
    ours, plain = (
        float(re.search(rf"^{name} \(.*\) +([\d.]+)", output, re.MULTILINE)[1])
        for name in ("rt_seg_ros", "plain PyTorch")
    )
    assert float(re.search(r"([\d.]+) times", output)[1]) == pytest.approx(plain / ours, rel=0.2)
