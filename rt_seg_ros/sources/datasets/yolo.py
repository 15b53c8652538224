"""YOLO's text files, one per image, in the layouts of Ultralytics, Darknet and labelling tools."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.sources.datasets.contents import (
    Contents,
    StoredLabel,
    by_name,
    split_named,
    upright_size,
)
from rt_seg_ros.sources.datasets.export_files import read_lines, reading, stated_path
from rt_seg_ros.sources.datasets.named_classes import DrawnClasses
from rt_seg_ros.sources.datasets.outlines import Outlines, paint, scaled_boxes, scaled_outlines
from rt_seg_ros.sources.datasets.roboflow import read_credit
from rt_seg_ros.sources.files import IMAGE_SUFFIXES, files_under

_APART = ("labels/*.txt", "labels/*/*.txt", "*/labels/*.txt", "labels/*/*/*.txt")
_BESIDE = ("*.txt", "*/*.txt", "*/*/*.txt")
_NAME_FILES = ("*.names", "classes.txt", "*/classes.txt", "labels/*/classes.txt", "*/*.labels")
_FILES_OPENED = 50  # of each pattern, before a folder counts as plain images
_OBJECT = re.compile(rb"^(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t,;]+[-+\d.eE]+){4}", re.MULTILINE)
_OVERHANG = 0.5  # of the image, by which a coordinate may lie outside it

log = logging.getLogger(__name__)


def is_export(root: Path) -> bool:
    patterns = (*_APART, *_BESIDE) if _description(root) or _name_file(root) else _APART
    texts = (filter(_has_content, root.glob(each)) for each in patterns)
    return any(_lists_objects(path) for each in texts for path in islice(each, _FILES_OPENED))


def read_export(root: Path) -> Contents:
    description = _description(root)
    described = read_mapping(description, as_text=True) if description else {}
    class_names = _class_names(root, description, described)
    files = list(files_under(root))
    photos = by_name(root, (each for each in files if each.suffix.lower() in IMAGE_SUFFIXES))
    texts = {name: text for name in photos if (text := _text_of(name, root))}
    objects = {
        name: list(_objects(text, class_names, is_pose="kpt_shape" in described))
        for name, text in texts.items()
    }
    boxed = {number for each in objects.values() for number, row in each if len(row) == 4}
    has_masks = any(len(row) > 4 for each in objects.values() for _, row in each)
    classes = DrawnClasses(
        list(class_names.values()), root, has_boxes=bool(boxed), has_masks=has_masks
    )
    contents = Contents(classes.label_set, {}, {}, credit=read_credit(root), is_export=True)
    labelled_folders = {Path(name).parent for name in texts}
    for name, image in photos.items():
        short = _short(name)
        if (first := contents.images.setdefault(short, image)) != image:
            raise InputError(f"{first} and {image} share a name; rename or remove one")
        outlines: Outlines = []
        boxes = []
        for number, row in objects.get(name, ()):
            value = classes.value_of[class_names[number]]
            outlines += [(value, [row])] if len(row) > 4 else []
            boxes += [_box(value, row)] if number in boxed else []
        if outlines or (boxed and Path(name).parent in labelled_folders):
            origin = str(texts.get(name, image))
            mask = partial(_mask, image, outlines, boxes, classes.undrawn) if outlines else None
            contents.labels[short] = StoredLabel(
                origin, mask, partial(_in_pixels, boxes) if boxed else None
            )
    if empty := sum(_short(name) in contents.labels for name in photos.keys() - texts.keys()):
        log.info("%d images have no text file, which in YOLO's form means no objects", empty)
    for text in sorted({each for each in files if each.suffix == ".txt"} - {*texts.values()}):
        if _lists_objects(text):  # so that it is named as having no partner
            name = text.relative_to(root).with_suffix("").as_posix()
            while (name := _short(name)) in contents.images:
                name += "_"
            contents.labels[name] = StoredLabel(str(text), None, partial(_in_pixels, []))
    contents.subsets = _subsets(root, described, {*contents.images, *contents.labels})
    return contents


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _lists_objects(path: Path) -> bool:
    return _has_content(path) and bool(_OBJECT.search(path.read_bytes()[:1000].replace(b"\0", b"")))


def _description(root: Path) -> Path | None:
    """Ultralytics' data.yaml, under any name."""
    paths = sorted(root.glob("[!.]*.y*ml"), key=lambda each: (each.stem != "data", each))
    listing = (p for p in paths if p.is_file() and re.search(rb"\bnames\W?:", p.read_bytes()))
    return next(listing, None)


def _name_file(root: Path) -> Path | None:
    return next((path for pattern in _NAME_FILES for path in sorted(root.glob(pattern))), None)


def _class_names(root: Path, description: Path | None, described: Any) -> dict[int, str]:
    if description and isinstance(names := described.get("names"), (list, dict)):
        with reading(description):
            pairs = enumerate(names) if isinstance(names, list) else names.items()
            return dict(sorted((int(number), str(name)) for number, name in pairs))
    if path := _name_file(root):
        return dict(enumerate(read_lines(path)))
    raise InputError(
        f"{root} has YOLO's labels, but nothing names their classes; add a data.yaml with "
        "`names: [first, second]`, or a classes.txt with a name on each line"
    )


def _text_of(name: str, root: Path) -> Path | None:
    """In the folder `labels` that mirrors the image's `images`, or beside the image."""
    mirrored = re.sub(r"^(.*/)?(?:images|JPEGImages)/", r"\1labels/", name)
    return next((p for n in (mirrored, name) if (p := root / f"{n}.txt").is_file()), None)


def _short(name: str) -> str:
    """The same for an image and its text, and with Darknet's folder as a split's name."""
    *folders, stem = name.split("/")
    kept = [each for each in folders if each not in ("images", "JPEGImages", "labels")]
    return "/".join([*(re.sub(r"^obj_(.+)_data$", r"\1", each) for each in kept), stem])


def _objects(
    path: Path, class_names: dict[int, str], *, is_pose: bool
) -> Iterator[tuple[int, list[float]]]:
    """Each class's number with a box's centre and sides, or with a polygon's corners."""
    for line in dict.fromkeys(read_lines(path)):
        fault = f"{path} has the line {line[:80]!r}"
        try:
            number, *row = map(float, line.split())
        except ValueError:
            row = []
        # A box may have a confidence, a track or key points after it, and a polygon a track.
        row = row[:4] if is_pose or len(row) < 6 else row[: len(row) // 2 * 2]
        if len(row) < 4:
            raise InputError(f"{fault}; write a class and four numbers, as in `0 0.5 0.5 0.2 0.1`")
        if number not in class_names:
            raise InputError(f"{fault}, and class {number:g} has no name; list it with the others")
        if not all(-_OVERHANG <= each <= 1 + _OVERHANG for each in row):
            raise InputError(f"{fault}; YOLO's numbers are shares of the image's sides, 0 to 1")
        yield int(number), row


def _box(value: int, row: list[float]) -> Box:
    if len(row) > 4:
        return Box(value, min(row[::2]), min(row[1::2]), max(row[::2]), max(row[1::2]))
    x, y, across, down = row[0], row[1], abs(row[2]) / 2, abs(row[3]) / 2
    return Box(value, x - across, y - down, x + across, y + down)


def _in_pixels(boxes: list[Box], size: Size) -> list[Box]:
    """Rounded, as six decimals would make a box of 24 pixels one of 23.9999."""
    return [Box(box[0], *(round(e, 2) for e in box[1:])) for box in scaled_boxes(boxes, *size)]


def _mask(image: Path, outlines: Outlines, boxes: list[Box], undrawn: int) -> Mask:
    size = upright_size(image)
    return paint(size, scaled_outlines(outlines, *size), _in_pixels(boxes, size), undrawn)


def _subsets(root: Path, described: Any, names: set[str]) -> dict[str, set[str]]:
    """The folders or lists that data.yaml names; else lists named as splits; else top folders."""
    places = {
        key: [given] if isinstance(given, str) else given
        for key, given in described.items()
        if split_named(key) and given
    }
    lists = {
        p.stem: [p.name]
        for p in root.glob("*.txt")
        if split_named(p.stem.removeprefix("autosplit_"))
    }
    subsets: dict[str, set[str]] = {}
    for key, given in (places or lists).items():
        with reading(f"the split {key} of {root}"):
            members = {name for each in given for name in _members(each, root, names)}
        subsets |= {key.removeprefix("autosplit_"): members} if members else {}
    for name in sorted(names.difference(*subsets.values())):
        if "/" in name:
            subsets.setdefault(name.partition("/")[0], set()).add(name)
    return subsets


def _members(given: str, root: Path, names: set[str]) -> set[str]:
    """Paths are often those of another machine, so the longest end that is in the set counts."""

    def ends(path: str) -> list[str]:
        parts = [each for each in stated_path(path).parts if each not in ("/", "..")]
        return ["/".join(parts[start:]) for start in range(len(parts))]

    place = next((end for end in ends(given) if (root / end).exists()), None)
    if place is None:
        return set()
    if (root / place).is_dir():
        return {name for name in names if name.startswith(_short(f"{place}/"))}
    listed = (ends(line.rpartition(".")[0]) for line in read_lines(root / place))
    return {next((n for n in map(_short, each) if n in names), "") for each in listed} - {""}
