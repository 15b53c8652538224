"""Writes files whole or not at all, so that a full disk or a signal never costs the old one."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rt_seg_ros.core.errors import SettingError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path of the same name, for a file or a folder. It becomes `path` on success."""
    _refuse_special(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished") as scratch:
            unfinished = Path(scratch).absolute() / path.name
            yield unfinished
            unfinished.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM and ".unfinished" in str(error.filename or ".unfinished"):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_file(path: Path, content: bytes | str) -> None:
    """Text is written as UTF-8. Missing folders are made."""
    with replacing(path) as unfinished:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_clashes(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Call before the work starts. An input is known under any of its names and links."""
    paths = list(outputs)
    existing = {_identity(path): path for path in paths if path.exists()}
    for each in inputs if existing else ():
        if each.exists() and (output := existing.get(_identity(each))):
            raise SettingError(f"{output} is among the inputs; choose another --out")
    for path in existing.values():
        _refuse_special(path)
    real = {folder: folder.resolve() for folder in {path.parent for path in paths}}
    folders = {each for folder in real.values() for each in (folder, *folder.parents)}
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise SettingError(f"{folder} is a file, and a folder is needed; choose another --out")
    taken = set(folders)
    for path in paths:
        if (place := real[path.parent] / path.name) in taken:
            raise SettingError(f"two outputs both need {path}; give one of them another name")
        taken.add(place)


def refuse_output_inside(out: Path, *inputs: Path) -> None:
    """Whatever is written into an input folder would count as input the next time."""
    for folder in filter(Path.is_dir, inputs):
        # Inputs are read through their links, so a way out by one is still inside.
        ways = [each.resolve() for each in Path(os.path.abspath(out)).parents]  # noqa: PTH100
        if any(each.is_relative_to(folder.resolve()) for each in (out.resolve(), *ways)):
            raise SettingError(
                f"{out} lies inside the input {folder}, where results would be read as input; "
                "choose an --out outside it"
            )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _refuse_special(path: Path) -> None:
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise SettingError(f"{path} is {kind}, so it is not replaced; choose another --out")
