"""What is slow to work out from a set of weights, kept for the next start."""

import hashlib
import logging
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import NamedTemporaryFile

from rt_seg_ros.core.folders import cache_folder
from rt_seg_ros.engines.devices import about_processor
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.hashes import weights_hash

_BYTES_KEPT = 1 << 30

log = logging.getLogger(__name__)


class DiskCache:
    """An entry that is missing or damaged is made anew, and one that cannot be kept is not."""

    def __init__(self, weights: Weights) -> None:
        self._owner, self._folder = (
            (weights_hash(weights), _code(), _machine()),
            cache_folder() / "engines",
        )

    def get(self, key: object, make: Callable[[], bytes]) -> bytes:
        if (content := self.read(key)) is None:
            self.write(key, content := make())
        return content

    def read(self, key: object) -> bytes | None:
        with suppress(OSError), (path := self._path(key)).open("rb") as file:
            checksum, content = file.read(4), file.read()
            if content and checksum == _checksum(content):
                with suppress(OSError):
                    os.utime(path)  # so that it is among the last to go
                return content
        return None

    def write(self, key: object, content: bytes) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._make_room(len(content))
            with NamedTemporaryFile(dir=self._folder) as file:  # whole, or not there at all
                file.writelines([_checksum(content), content])
                file.flush()
                self._path(key).unlink(missing_ok=True)
                os.link(file.name, self._path(key))
        except OSError as error:
            log.debug("The next start will be no faster: %s", error)

    def _path(self, key: object) -> Path:
        return self._folder / hashlib.sha256(repr((self._owner, key)).encode()).hexdigest()

    def _make_room(self, needed: int) -> None:
        entries = [(path.stat(), path) for path in self._folder.iterdir()]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            needed += status.st_size
            if needed > _BYTES_KEPT:
                path.unlink()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


@cache
def _code() -> str:
    """The libraries' versions, and our own source, which in a clone changes between releases."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in ("engines", "models", "weights"):
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    digest.update((package / "sources/rendered.py").read_bytes())
    for library in ("torch", "openvino", "onnxruntime", "onnxruntime-gpu", "transformers"):
        with suppress(PackageNotFoundError):
            digest.update(f"{library} {version(library)}".encode())
    return digest.hexdigest()


def _machine() -> object:
    """The processor's name and instruction sets, and the limits that were put on it."""
    about = about_processor().splitlines()
    lines = [line for line in about if line.startswith(("model name", "flags", "Features", "CPU"))]
    cores = len(os.sched_getaffinity(0))
    return lines, cores, os.environ.get("ONEDNN_MAX_CPU_ISA")
