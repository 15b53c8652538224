import errno
import os

import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.safe_files import refuse_clashes, refuse_output_inside, replacing, write_file


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault):
    write_file(tmp_path / "new/a.txt", "old")
    with pytest.raises(type(fault)) as raised, replacing(tmp_path / "new/a.txt") as unfinished:
        unfinished.write_text("half")
        raise fault
    assert [(p.name, p.read_text()) for p in (tmp_path / "new").iterdir()] == [("a.txt", "old")]
    assert not isinstance(fault, OSError) or raised.value.filename == str(tmp_path / "new/a.txt")


def test_a_link_is_replaced_and_not_written_through(tmp_path):
    write_file(tmp_path / "mine", "mine")
    (tmp_path / "link").symlink_to("mine")
    write_file(tmp_path / "link", b"new")
    assert [(tmp_path / name).read_text() for name in ("mine", "link")] == ["mine", "new"]


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["in/a"], "among the inputs"),
        (["linked/a"], "among the inputs"),
        (["hard"], "among the inputs"),
        (["in"], "is a folder"),
        (["pipe"], "a device or a pipe"),
        (["in/a/b"], "is a file"),
        (["in/b", "linked/b"], "two outputs"),
        (["out/b/c", "out"], "two outputs"),
    ],
)
def test_clashes(tmp_path, outputs, cause):
    write_file(tmp_path / "in/a", "a")
    (tmp_path / "linked").symlink_to("in")
    os.link(tmp_path / "in/a", tmp_path / "hard")
    os.mkfifo(tmp_path / "pipe")
    refuse_clashes([tmp_path / "in/b", tmp_path / "out/a"], [tmp_path / "in/a"])
    with pytest.raises(SettingError, match=cause):
        refuse_clashes([tmp_path / name for name in outputs], [tmp_path / "in/a"])


@pytest.mark.parametrize("out", ["in", "in/new/deep", "link/new", "in/away/new", "other/../in/a"])
def test_an_output_inside_an_input_folder_is_refused_under_any_name(tmp_path, out):
    for name in ("in", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "in")
    (tmp_path / "in/away").symlink_to(tmp_path / "other")
    with pytest.raises(SettingError, match="lies inside the input"):
        refuse_output_inside(tmp_path / out, tmp_path / "drive.mp4", tmp_path / "in")
    for beside in ("input", "in/../out", "."):
        refuse_output_inside(tmp_path / beside, tmp_path / "in")
