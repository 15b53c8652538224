"""A teacher's results on disk, so that a resumed run and the next student need not wait again."""

import io
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, is_zipfile

import numpy as np

from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.training.data.sets import Lazy, digest

Arrays = Sequence[Any]


class Cache:
    """A `key` holds all that a result depends on. A damaged result is computed again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: Sequence[Any], compute: Callable[[], Arrays]) -> Arrays:
        try:
            with self._path(key).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                return list(stored.values())
        except (FileNotFoundError, BadZipFile, EOFError, ValueError, zlib.error):
            arrays = compute()
        content = io.BytesIO()  # numpy hides the cause when it writes to a full disk itself
        is_mask = arrays[0].dtype == np.uint8
        (np.savez_compressed if is_mask else np.savez)(content, *arrays)
        write_file(self._path(key), content.getvalue())
        return arrays

    def has(self, key: Sequence[Any]) -> bool:
        return is_zipfile(self._path(key))

    def _path(self, key: Sequence[Any]) -> Path:
        return self.folder / f"{digest(*key)}.npz"


class Stored(Lazy):
    """One result for each frame. `unpack` makes it from its arrays."""

    def __init__(
        self,
        cache: Cache,
        keys: Sequence[Sequence[Any]],
        compute: Callable[[int], Arrays],
        unpack: Callable[..., Any] = lambda array: array,
    ) -> None:
        super().__init__(len(keys), lambda n: unpack(*cache.get(keys[n], lambda: compute(n))))
        self._cache, self._keys = cache, keys

    def has(self, index: int) -> bool:
        return self._cache.has(self._keys[index])
