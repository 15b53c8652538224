"""COCO JSON with polygons, run lengths or boxes, as CVAT, Label Studio and Roboflow export it."""

import logging
import math
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.contents import Contents, StoredLabel, split_named
from rt_seg_ros.sources.datasets.export_files import (
    canvas,
    coordinates,
    mentions,
    read_json,
    reading,
)
from rt_seg_ros.sources.datasets.named_classes import DrawnClasses
from rt_seg_ros.sources.datasets.roboflow import read_credit

Shapes = list[tuple[int, Any]]  # the value to paint, and COCO's `segmentation`

_JSON_FILES_OPENED = 20  # in one folder; more are a file per image, which COCO never is

log = logging.getLogger(__name__)


def is_export(root: Path) -> bool:
    return bool(_annotation_files(root))


def read_export(root: Path) -> Contents:
    documents = {path: read_json(path) for path in _annotation_files(root)}
    categories = {}
    boxed: set[str] = set()  # the classes of which some object has only a box
    has_masks = False
    for path, document in documents.items():
        with reading(path):
            categories[path] = _categories(document)
            _check_references(document, categories[path])
            for each in document["annotations"]:
                if each.get("segmentation"):
                    has_masks = True
                elif each.get("bbox"):
                    boxed.add(categories[path][each["category_id"]])
    names = [name for each in categories.values() for name in each.values()]
    classes = DrawnClasses(names, root, has_boxes=bool(boxed), has_masks=has_masks or not boxed)
    boxed_values = {classes.value_of[name] for name in boxed}
    contents = Contents(classes.label_set, {}, {}, credit=read_credit(root), is_export=True)
    listed_in: dict[Path, Path] = {}
    for path, document in documents.items():
        value_of = {number: classes.value_of[name] for number, name in categories[path].items()}
        subset = _subset(path, root)
        with reading(path):
            shapes, boxes = _by_image(document, value_of, boxed_values, path)
            for entry in {each["id"]: each for each in document["images"]}.values():
                given = Path(PureWindowsPath(entry["file_name"]).as_posix())
                name = f"{subset}/{given.stem}"
                while name in contents.subsets.setdefault(subset, set()):
                    name += "_"
                contents.subsets[subset].add(name)
                if image := _find_image(given, [path.parent, root, root / subset], subset):
                    contents.images[name] = image
                    if listed_in.setdefault(image, path) != path:
                        raise InputError(
                            f"{listed_in[image]} and {path} both label {image}; remove one of them"
                        )
                drawn = shapes[entry["id"]]
                origin = f"the label of {given} in {path}"
                around = boxes[entry["id"]]
                paint = partial(_paint, entry, drawn, around, classes.undrawn, origin)
                is_painted = drawn or (classes.undrawn != UNLABELLED and entry.get("width"))
                if boxed and (around or (image and document["annotations"]) or is_painted):
                    checked = partial(_if_same_size, around, entry, origin)
                    contents.labels[name] = StoredLabel(
                        origin, paint if is_painted else None, checked
                    )
                elif is_painted:
                    contents.labels[name] = StoredLabel(origin, paint)
    return contents


def _annotation_files(root: Path) -> list[Path]:
    """CVAT's are in annotations/, Roboflow's in each split, and Label Studio's at the top."""
    named = ["annotations/instances_*.json", "*.coco.json", "*/*.coco.json"]
    if found := {path for pattern in named for path in root.glob(pattern)}:
        return sorted(path for path in found if not path.name.startswith("."))
    folders = [root, root / "annotations", *(p for p in root.iterdir() if split_named(p.name))]
    others = [sorted(each.glob("[!.]*.json"))[:_JSON_FILES_OPENED] for each in folders]
    return [path for paths in others for path in paths if _is_coco(path)]


def _is_coco(path: Path) -> bool:
    is_label_studios = path.stem in ("result", "result_coco") and mentions(path, "file_name")
    return is_label_studios or mentions(path, "file_name", "annotations", "categories")


def _subset(path: Path, root: Path) -> str:
    if path.parent not in (root, root / "annotations"):
        return path.parent.name
    stem = path.name.partition(".")[0].removeprefix("instances_")
    return next(filter(split_named, stem.split("_")), stem)


def _categories(document: Any) -> dict[Any, str]:
    """Roboflow lists the project itself, as a parent of all, maybe with a class's name."""
    used = {each["category_id"] for each in document["annotations"]}
    categories = document["categories"]

    def is_only_a_parent(category: Any) -> bool:
        parents = [each.get("supercategory") for each in categories if each is not category]
        is_top = category.get("supercategory") == "none"
        return is_top and category["name"] in parents and category["id"] not in used

    return {each["id"]: str(each["name"]) for each in categories if not is_only_a_parent(each)}


def _check_references(document: Any, categories: dict[Any, str]) -> None:
    images = {each["id"] for each in document["images"]}
    for each in document["annotations"]:
        for key, known in (("category_id", categories), ("image_id", images)):
            if each[key] not in known:
                raise ValueError(f"an annotation has the {key} {each[key]!r}, which is not listed")


def _by_image(
    document: Any, value_of: dict[Any, int], boxed: set[int], path: Path
) -> tuple[dict[Any, Shapes], dict[Any, list[Box]]]:
    """An outlined object has a box too, if others of its class have only that."""
    shapes: dict[Any, Shapes] = defaultdict(list)
    boxes: dict[Any, list[Box]] = defaultdict(list)
    left_out = 0
    for each in document["annotations"]:
        value = value_of[each["category_id"]]
        if each.get("segmentation"):
            shapes[each["image_id"]].append((value, each["segmentation"]))
        if each.get("bbox") and value in boxed:
            boxes[each["image_id"]].append(_box(value, each))
        left_out += not (each.get("segmentation") or each.get("bbox"))
    if left_out and not (shapes or boxes):
        raise InputError(f"{path} holds neither outlines nor boxes; label with either")
    if left_out:
        log.warning("Leaving out %d annotations in %s without outline or box", left_out, path)
    return shapes, boxes


def _box(value: int, annotation: Any) -> Box:
    """CVAT states a turned box as it was before the turn, and one drawn backwards may be so."""
    left, top, width, height = map(float, annotation["bbox"])
    if not math.isfinite(left + top + width + height):
        raise ValueError(f"a box is {annotation['bbox']}")
    attributes = annotation.get("attributes")
    if isinstance(attributes, dict) and (degrees := attributes.get("rotation")):
        cos, sin = (abs(part(math.radians(float(degrees)))) for part in (math.cos, math.sin))
        across, down = width * cos + height * sin, width * sin + height * cos
        left, top = left + (width - across) / 2, top + (height - down) / 2
        width, height = across, down
    left, top = min(left, left + width), min(top, top + height)
    return Box(value, left, top, left + abs(width), top + abs(height))


def _if_same_size(boxes: list[Box], entry: Any, origin: str, size: Size) -> list[Box]:
    with reading(origin):
        stated = Size(int(entry.get("width") or size[0]), int(entry.get("height") or size[1]))
    if stated != size:
        raise InputError(f"{origin} is {stated} but its image is {size}; give both one size")
    return boxes


def _find_image(given: Path, bases: list[Path], subset: str) -> Path | None:
    """Label Studio may name an image by its place on the server."""
    folders = [base / each for base in bases for each in ("", f"images/{subset}", "images")]
    spellings = (given, given.name, unquote(given.name))
    return next((p for each in spellings for f in folders if (p := f / each).is_file()), None)


def _paint(entry: Any, shapes: Shapes, boxes: list[Box], undrawn: int, origin: str) -> Mask:
    """Later shapes lie on top. COCO has no layers, so one that would be hidden comes up."""
    with reading(origin):
        size = Size(int(entry["width"]), int(entry["height"]))
        values = canvas(size, undrawn)
        for box in boxes:  # what is in a box is no background
            left, top, right, bottom = (max(0, round(edge)) for edge in box[1:])
            values[top:bottom, left:right] = UNLABELLED
        covered = np.zeros(size.shape, bool)
        hidden = []
        for value, segmentation in reversed(shapes):
            inside = _inside(segmentation, size)
            visible = inside & ~covered
            values[visible] = value
            covered |= inside
            if not visible.any():
                hidden.append((np.count_nonzero(inside), value, segmentation))
        for _, value, segmentation in sorted(hidden, key=lambda each: -each[0]):
            values[_inside(segmentation, size)] = value
    return values


def _inside(segmentation: Any, size: Size) -> Any:
    from pycocotools import mask as coco

    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        if tuple(segmentation["size"]) != size.shape:
            raise ValueError(f"a mask's size is {segmentation['size']}, not {list(size.shape)}")
        if isinstance(counts, list) and sum(counts) != size.width * size.height:
            raise ValueError("a mask's run lengths do not add up to its size")
        runs = (
            coco.frPyObjects(segmentation, *size.shape)
            if isinstance(counts, list)
            else segmentation
        )
    else:
        parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
        polygons = [each.ravel().tolist() for each in map(coordinates, parts) if len(each) > 2]
        if not polygons:
            return np.zeros(size.shape, bool)
        runs = coco.merge(coco.frPyObjects(polygons, *size.shape))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools' own, under numpy 2
        inside = np.ascontiguousarray(coco.decode(runs)).view(bool)
    if np.count_nonzero(inside) != coco.area(runs):
        raise ValueError("a mask's run lengths do not add up to its size")
    return inside
