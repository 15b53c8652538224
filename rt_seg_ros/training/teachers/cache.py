"""A teacher's results on disk, so that a resumed run and the next student need not wait again."""

import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rt_seg_ros.core.safe_files import write_file


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def file(self, compute: Callable[[], Any], *inputs: Any) -> Path:
        """Holds the array that `compute` gives. `inputs` are all that it depends on."""
        digest = hashlib.sha256()
        for each in inputs:
            is_array = isinstance(each, np.ndarray)
            digest.update(repr(each.shape if is_array else each).encode())
            digest.update(each.tobytes() if is_array else b"")
        path = self._folder / f"{digest.hexdigest()[:32]}.npy"
        if not path.exists():
            content = io.BytesIO()  # numpy hides the cause when it writes to a full disk itself
            np.save(content, compute())
            write_file(path, content.getvalue())
        return path


class StoredArrays(Sequence[Any]):
    """Read whenever they are needed, as all of them may not fit in memory."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = list(files)

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: Any) -> Any:
        return np.load(self._files[int(index)])
