"""Image files as footage."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.images.files import as_a_camera_sends, decode_rgb
from rt_seg_ros.sources.footage import Footage, Frame

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")

log = logging.getLogger(__name__)


class Images(Footage):
    is_video = False
    names: list[str]

    def __init__(self, root: Path, paths: list[Path], bit_depth: int = 0) -> None:
        self.count, self.files, self._bit_depth = len(paths), paths, bit_depth
        self.names = _unique_names([path.relative_to(root) for path in paths])

    def _read(self) -> Iterator[Frame]:
        return self._read_only(range(len(self.files)))

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        # Each folder may be another camera's.
        depths: dict[Path, BitDepth] = defaultdict(lambda: BitDepth(self._bit_depth))
        for number in numbers:
            path = self.files[number]
            try:
                rgb = decode_rgb(data := path.read_bytes(), path, depths[path.parent])
            except (InputError, OSError) as error:
                self._skip(error)
            else:
                frame = self._numbered(number, rgb, self.names[number])
                yield frame._replace(pixels=as_a_camera_sends(data, rgb, path))


def find_images(folder: Path, excluding: Path | None = None) -> list[Path]:
    files = list(files_under(folder, excluding))
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        raise InputError(
            f"{folder} holds no images ({' '.join(IMAGE_SUFFIXES)}); name a video itself"
        )
    if len(files) > len(images):
        log.info("Leaving out %d files in %s that are not images", len(files) - len(images), folder)
    return sorted(images, key=natural_order)


def files_under(folder: Path, excluding: Path | None = None) -> Iterator[Path]:
    """In subfolders too, linked ones included; but not hidden ones, nor inside `excluding`."""
    real = folder.resolve()
    excluded = excluding.resolve() if excluding else None
    return _walk(folder, [real], None if excluded in (real, *real.parents) else excluded)


def _walk(folder: Path, way_here: list[Path], excluded: Path | None) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if not path.exists():
                log.warning("%s is a link to nothing", path)
            yield path
        elif any(each.is_relative_to(path.resolve()) for each in way_here):
            log.info("Leaving out %s, which leads back to a folder above it", path)
        elif path.resolve() != excluded:
            try:
                yield from _walk(path, [*way_here, path.resolve()], excluded)
            except PermissionError:  # as lost+found, on every disk
                log.warning("Leaving out %s, which this user may not read", path)


def bag_suffix(path: Path) -> str | None:
    """Of a file of a bag, also if it is compressed, or still has its name while recording."""
    suffix = Path(path.name.removesuffix(".zstd").removesuffix(".active")).suffix.lower()
    return suffix if suffix in (".mcap", ".db3", ".bag") and path.name[0] != "." else None


def natural_order(path: Path) -> list[str]:
    """frame2 before frame10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(24), str(path)), str(path)]


def _unique_names(paths: list[Path]) -> list[str]:
    """Stems; but a.jpg and a.png keep their suffixes. Some disks ignore case, so this does too."""
    stems = [path.with_suffix("").as_posix() for path in paths]
    uses = Counter(stem.casefold() for stem in stems)
    taken = {stem for stem, count in uses.items() if count == 1}
    names = []
    for path, name in zip(paths, stems, strict=True):
        if uses[name.casefold()] > 1:
            name = path.as_posix()
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
        names.append(name)
    return names
