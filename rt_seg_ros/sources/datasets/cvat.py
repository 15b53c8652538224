"""CVAT's "Segmentation mask 1.1", which is Pascal VOC's layout with a list of colours."""

from pathlib import Path

from rt_seg_ros.core.class_lists import Color
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.datasets.contents import Contents, files_by_name
from rt_seg_ros.sources.datasets.export_files import read_lines, reading
from rt_seg_ros.sources.datasets.named_classes import label_set_of
from rt_seg_ros.sources.datasets.painted_masks import Palette, painted_labels

IMAGES, MASKS, LISTS = "JPEGImages", "SegmentationClass", "ImageSets/Segmentation"
LABEL_MAP = "labelmap.txt"
_LABELME_NAMES = "class_names.txt"  # Labelme's converter writes this layout with index masks


def is_export(root: Path) -> bool:
    return (root / MASKS).is_dir()


def read_export(root: Path) -> Contents:
    palette = _palette(root)
    labels = painted_labels(files_by_name(root / MASKS), palette)
    subsets = {each.stem: set(read_lines(each)) for each in (root / LISTS).glob("[!.]*.txt")}
    images = files_by_name(root / IMAGES)
    return Contents(palette.label_set, {**images}, labels, subsets, is_export=True)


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
