import os
import shutil
import subprocess
import sys

from rt_seg_ros.images.files import write_image
from rt_seg_ros.weights.bundled_files import BUNDLED_MIOU
from support import ROOT


def test_an_install_runs_outside_the_checkout(tmp_path, street):
    source, target = tmp_path / "source", tmp_path / "target"
    leftovers = shutil.ignore_patterns(".*", "build", "install", "out", "runs", "*.egg-info")
    shutil.copytree(ROOT, source, ignore=leftovers)
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--prefix", target, source]
    subprocess.run(pip, check=True, capture_output=True)
    (package,) = target.glob("**/*-packages/rt_seg_ros")
    shutil.rmtree(source)
    write_image(tmp_path / "street.png", street)

    done = subprocess.run(
        [sys.executable, target / "lib/rt_seg_ros/rt-seg", "segment", "street.png", "--out", "out"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/mask/street.png").exists()
    for path in (
        *(package / f"weights/bundled/{model}_camvid.safetensors" for model in BUNDLED_MIOU),
        package / "ros/profiles/fastdds_large_images.xml",
        package / "evaluation/report.html",
        "share/ament_index/resource_index/packages/rt_seg_ros",
        "share/rt_seg_ros/launch/stdc.launch.py",
        "share/rt_seg_ros/config/stdc.yaml",
    ):
        assert (target / path).exists()
    assert os.access(target / "lib/rt_seg_ros/segmentation_node", os.X_OK)
