"""A folder imports only from the lines below its own. docs/architecture.md says why."""

from support import ROOT, imported_names

PACKAGE = ROOT / "rt_seg_ros"
ORDER = """
    __init__ __main__
    cli
    ros.tools
    ros.segmentation ros.painter ros.free_space
    ros
    training benchmark
    evaluation deploy
    segmenter
    engines
    weights sources
    models images geometry
    core
"""
LINES = {part: n for n, line in enumerate(ORDER.splitlines()) for part in line.split()}


def part_of(module):
    (part, *_) = sorted(
        (each for each in LINES if f"{module}.".startswith(f"{each}.")), reverse=True
    )
    return part


def test_imports_only_point_down():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = part_of(".".join(path.relative_to(PACKAGE).with_suffix("").parts))
        for name in imported_names(path):
            if name.startswith("rt_seg_ros."):
                other = part_of(name.removeprefix("rt_seg_ros."))
                if other != own and LINES[other] <= LINES[own]:
                    upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert upward == []


def test_only_the_ros_folder_imports_ros():
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("ros/**/*.py")):
        libraries = {name.partition(".")[0] for name in imported_names(path)}
        assert not [each for each in libraries if each == "rclpy" or each.endswith("_msgs")], path


def test_packages_import_nothing_because_ros2_launch_may_have_no_torch():
    assert [path for path in PACKAGE.glob("*/**/__init__.py") if any(imported_names(path))] == []
