from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "rt_seg_ros"
HERE = Path(__file__).resolve().parent
LISTED = [
    line
    for path in sorted(HERE.glob("requirements*.txt"))
    for line in path.read_text().splitlines()
    if line and not line.startswith(("#", "-r", "numpy"))  # its cap is for ROS's binaries
]
FROM_THE_PLATFORM = ["numpy>=1.21", "opencv-python-headless>=4.5.4", "torch>=2.3"]  # beside ROS
BENCH = ["nncf"]  # for a rival in `bench`
HUB = ["transformers>=4.40"]
ON_PC = "platform_machine == 'x86_64'"

setup(
    name=PACKAGE,
    version="0.4.0",
    description="Real-time semantic segmentation for ROS 2",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    # The code; then the bundled weights, as docs/model-card.md explains.
    license="Apache-2.0 AND CC-BY-NC-4.0 AND CC-BY-NC-SA-3.0 AND LicenseRef-BDD100K",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{PACKAGE}*"]),
    package_data={
        PACKAGE: ["py.typed", "evaluation/*.html", "weights/bundled/*", "ros/profiles/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*") + glob(f"{PACKAGE}/ros/profiles/*")),
        (f"lib/{PACKAGE}", glob("libexec/*")),
    ],
    entry_points={
        "console_scripts": [
            f"rt-seg = {PACKAGE}.cli.main:main",
            f"free_space = {PACKAGE}.ros.free_space.main:main",
            f"lidar_painter = {PACKAGE}.ros.painter.main:main",
            f"segmentation_node = {PACKAGE}.ros.segmentation.main:main",
        ]
    },
    install_requires=[*LISTED, *FROM_THE_PLATFORM],
    extras_require={
        "bench": BENCH,
        "hub": HUB,
        "teacher": HUB,
        "test": [
            *BENCH,
            *HUB,
            "cityscapesscripts",
            "mypy==2.5.*",
            "pytest",
            "pytest-xdist",
            "ruff==0.17.*",
            "setuptools>=70.1",
            f"tensorrt-rtx-cu12-bindings==1.7.*; {ON_PC}",
            f"tensorrt-rtx-cu12-libs==1.7.*; {ON_PC}",
            f"triton; {ON_PC}",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
    zip_safe=False,
)
