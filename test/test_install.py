import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from rt_seg_ros.core.folders import config_folder
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.images.files import write_image
from support import ROOT, imported_names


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

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    python(
        target / "lib/rt_seg_ros/rt-seg", "segment", "street.png", "--out=out", "--input-size=96"
    )
    config = python("-c", "from rt_seg_ros.core.folders import config_folder as f; print(f())")

    assert config == str(target / "share/rt_seg_ros/config")
    assert config_folder() == ROOT / "config"
    assert all(Path(config, each.name).is_file() for each in ROOT.glob("config/*"))
    assert (tmp_path / "out/mask/street.png").exists()
    for path in (
        *(
            package.parent / each.relative_to(ROOT)
            for each in ROOT.glob("rt_seg_ros/**/*.safetensors")
        ),
        package / "ros/profiles/fastdds_large_images.xml",
        package / "evaluation/report.html",
        "share/ament_index/resource_index/packages/rt_seg_ros",
        "share/rt_seg_ros/launch/stdc.launch.py",
    ):
        assert (target / path).exists()
    for command in target.glob("bin/*"):
        assert os.access(target / "lib/rt_seg_ros" / command.name, os.X_OK)


def test_every_imported_library_is_declared():
    imported = {
        name.partition(".")[0]
        for path in ROOT.glob("rt_seg_ros/**/*.py")
        for name in imported_names(path)
    }
    for_ros = set(re.findall(r"<exec_depend>(.*)<", (ROOT / "package.xml").read_text()))
    listings = [ROOT / "setup.py", *ROOT.glob("requirements*.txt")]
    for_pip = "".join(each.read_text() for each in listings).replace("_", "-")
    system = {
        "cv2",
        "rt_seg_ros",
        "tensorrt",
    }  # the first has several builds; JetPack brings the last
    providers = packages_distributions()

    for name in imported - for_ros - system - sys.stdlib_module_names:
        names = (each.lower().replace("_", "-") for each in providers.get(name, [name]))
        assert any(re.search(rf'(^|"){each}([">=;]|$)', for_pip, re.M) for each in names), name
    assert {"python3-venv", "python3-pip"} <= for_ros


def test_a_broken_library_counts_as_missing_and_what_trips_it_is_hidden(tmp_path, monkeypatch):
    (tmp_path / "too_old.py").touch()
    (tmp_path / "trips.py").write_text(
        "try: import too_old\nexcept ImportError: pass\nelse: too_old.types"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match="it is broken: AttributeError"), importing_optional():
        __import__("trips")
    del sys.modules["too_old"]
    with importing_optional(hiding="too_old"):
        __import__("trips")
    assert __import__("too_old")


def test_the_pages_install_from_the_lists_and_the_lists_spare_ross_numpy():
    """A line that named its own libraries would fall behind, and bring numpy 2."""
    page = (ROOT / "docs/install.md").read_text()
    lines = re.findall(r"^\|.*\| `(pip install .*)` \|$", page, re.M)
    assert len(lines) == 4
    assert all((ROOT / line.partition(" -r ")[2]).is_file() for line in lines)
    listed = [
        each for path in ROOT.glob("requirements*.txt") for each in path.read_text().splitlines()
    ]
    wanted = [Requirement(each) for each in listed if not each.startswith(("#", "-r"))]
    by_name = {each.name: each for each in wanted}
    assert len(by_name) == len(wanted)
    assert not by_name.keys() & {"torch", "opencv-python", "opencv-python-headless"}
    assert "0.58.0" not in by_name["numba"].specifier  # it cannot be imported beside numpy 1.21
    numpy = by_name["numpy"]
    assert list(numpy.specifier.filter(["1.21.5", "1.26.4", "2.0"])) == ["1.21.5", "1.26.4"]
    capped = [numpy.marker.evaluate({"python_version": each}) for each in ("3.10", "3.12", "3.14")]
    assert capped == [True, True, False]  # Humble, Jazzy and Lyrical
