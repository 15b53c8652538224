"""CVAT's "Segmentation mask 1.1", which is Pascal VOC's layout with a list of colours."""

import json
import re
from collections.abc import Container, Iterable
from pathlib import Path
from zipfile import ZipFile

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.class_lists import Color
from rt_seg_ros.core.classes import UNLABELLED, Classes, SegmentClass, plain
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.images.files import write_image
from rt_seg_ros.images.overlays import colorize
from rt_seg_ros.sources.datasets.contents import Contents, files_by_name
from rt_seg_ros.sources.datasets.export_files import read_lines, reading
from rt_seg_ros.sources.datasets.named_classes import BACKGROUND, label_set_of
from rt_seg_ros.sources.datasets.painted_masks import Palette, painted_labels
from rt_seg_ros.sources.files import IMAGE_SUFFIXES

IMAGES, MASKS, LISTS = "JPEGImages", "SegmentationClass", "ImageSets/Segmentation"
LABEL_MAP, TASK_LABELS, ARCHIVE = "labelmap.txt", "cvat_labels.json", "annotations.zip"
WRITTEN = (IMAGES, MASKS, "ImageSets", LABEL_MAP, TASK_LABELS, ARCHIVE)  # by `write_for_import`
_LABELME_NAMES = "class_names.txt"  # Labelme's converter writes this layout with index masks
_OLDER_MASKS = "SegmentationClassPNG"  # its earlier versions have arrays in MASKS
_UNPREDICTED = "unlabelled"  # such as below the crop; a name that is no class when read back


def is_export(root: Path) -> bool:
    return (root / MASKS).is_dir() or (root / _OLDER_MASKS).is_dir()


def read_export(root: Path) -> Contents:
    palette = _palette(root)
    masks = files_by_name(root / (_OLDER_MASKS if (root / _OLDER_MASKS).is_dir() else MASKS))
    labels, images = painted_labels(masks, palette), files_by_name(root / IMAGES)
    subsets = {
        each.stem: {_listed(line, masks) for line in read_lines(each)}
        for each in (root / LISTS).glob("[!.]*.txt")
    }
    return Contents(palette.label_set, {**images}, labels, subsets, is_export=True)


def _listed(line: str, names: Container[str]) -> str:
    """A name with spaces may be in quotes, and a list made by hand may have suffixes."""
    name = line.strip('"').replace("\\", "/")
    return (
        name.rpartition(".")[0]
        if name not in names and name.lower().endswith(IMAGE_SUFFIXES)
        else name
    )


def _palette(root: Path) -> Palette:
    path = root / LABEL_MAP
    if not path.is_file() and (root / _LABELME_NAMES).is_file():
        names = dict(enumerate(read_lines(root / _LABELME_NAMES)))
        return Palette(root / _LABELME_NAMES, label_set_of(names, root), {})
    if not path.is_file():
        raise InputError(f"{root} has no {LABEL_MAP} to name its colours; unzip the whole export")
    names = {}
    value_of_color: dict[Color, int] = {}
    for value, line in enumerate(read_lines(path)):
        with reading(f"the line {line!r} of {path}"):
            # name:color:parts:actions, where the name may hold colons too
            names[value], color, *_ = line.rsplit(":", 3)
            red, green, blue = bytes(map(int, color.split(",")))
        if (first := value_of_color.setdefault((red, green, blue), value)) != value:
            raise InputError(
                f"{names[first]} and {names[value]} have one colour in {path}, so the masks cannot "
                "tell them apart; change one in CVAT, and export again"
            )
    return Palette(path, label_set_of(names, root), value_of_color)


def write_for_import(
    root: Path, frames: Iterable[tuple[str, Rgb, Mask]], classes: Classes
) -> list[str]:
    """Named frames with their class ids, as an export, and its labels as the zip that CVAT takes.

    Returns the names of the files, which are flat, as CVAT drops the folders of an upload.
    """
    *painted, unpredicted = _with_colors_of_their_own(classes)
    names: dict[str, str] = {}  # some disks ignore case
    for given, rgb, mask in frames:
        name = re.sub(r"[^\w.-]+", "_", given).lstrip(".") or "frame"
        while name.casefold() in names:
            name += "_"
        names[name.casefold()] = name
        write_image(root / IMAGES / f"{name}.png", rgb)
        if unpredicted not in painted and (mask == UNLABELLED).any():
            painted.append(unpredicted)
        write_image(root / MASKS / f"{name}.png", colorize(mask, tuple(painted)))
    lines = [f"{each.name}:{','.join(map(str, each.color))}::" for each in painted]
    write_file(root / LABEL_MAP, "\n".join(["# label:color_rgb:parts:actions", *lines, ""]))
    write_file(root / LISTS / "default.txt", "\n".join([*names.values(), ""]))
    labels = [
        {"name": each.name, "color": f"#{bytes(each.color).hex()}", "attributes": []}
        for each in painted
    ]
    write_file(root / TASK_LABELS, json.dumps(labels, indent=2) + "\n")
    with ZipFile(root / ARCHIVE, "w") as archive:
        for path in [root / LABEL_MAP, *(root / LISTS).iterdir(), *(root / MASKS).iterdir()]:
            archive.write(path, path.relative_to(root))
    return list(names.values())


def _with_colors_of_their_own(classes: Classes) -> Classes:
    """CVAT tells classes apart by colour, and calls black the background."""
    own = next((each for each in classes if plain(each.name) == BACKGROUND), None)
    painted = [SegmentClass(own.id if own else UNLABELLED, BACKGROUND, (0, 0, 0))]
    for each in (*classes, SegmentClass(UNLABELLED, _UNPREDICTED, (40, 40, 40))):
        color = each.color
        while color in [earlier.color for earlier in painted]:
            color = color[0], color[1], (color[2] + 37) % 256
        if each is not own:
            name = re.sub(r"[:#\n\r]", "_", each.name)  # these would break the label map
            painted.append(SegmentClass(each.id, name, color))
    return tuple(painted)
