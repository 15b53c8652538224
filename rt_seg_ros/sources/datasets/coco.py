"""COCO JSON with polygons, run lengths or boxes, as CVAT, Label Studio and Roboflow export it."""

import logging
import math
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import exif_orientation
from rt_seg_ros.sources.datasets.contents import Contents, StoredLabel, split_named, upright_size
from rt_seg_ros.sources.datasets.export_files import (
    is_inside,
    mentions,
    read_json,
    reading,
    stated_path,
)
from rt_seg_ros.sources.datasets.named_classes import DrawnClasses
from rt_seg_ros.sources.datasets.outlines import Outlines, paint, scaled_boxes, scaled_outlines
from rt_seg_ros.sources.datasets.roboflow import read_credit

_JSON_FILES_OPENED = 20  # in one folder; more are a file per image, which COCO never is
_NAMED = ("annotations/instances_*.json", "*.coco.json", "*/*.coco.json")
_OTHER_TASKS = ("person_keypoints_", "captions_", "image_info_", "labels_", "panoptic_", "stuff_")
_LABEL_STUDIOS = ("result", "result_coco")

log = logging.getLogger(__name__)


@dataclass
class _Drawing:
    """What is drawn on one image."""

    origin: str
    image: Path | None
    stated_sides: tuple[Any, Any]
    outlines: Outlines
    drawn_boxes: list[Box]
    undrawn: int
    is_label_studios: bool

    def mask(self) -> Mask:
        with reading(self.origin):
            size = upright_size(self.image) if self.image else Size(*map(int, self.stated_sides))
            outlines = scaled_outlines(self.outlines, *self._scale_to(size))
            return paint(size, outlines, self.boxes(size), self.undrawn)

    def boxes(self, size: Size) -> list[Box]:
        with reading(self.origin):
            return scaled_boxes(self.drawn_boxes, *self._scale_to(size))

    def _scale_to(self, size: Size) -> tuple[float, float]:
        sides = zip(self.stated_sides, size, strict=True)
        stated = Size(*(int(float(given or true)) for given, true in sides))
        if stated == size:
            return 1, 1
        cause = f"{self.origin} is {stated} but its image is {size}"
        if not (
            self.image and stated == size.shape and exif_orientation(self.image.read_bytes()) > 4
        ):
            raise InputError(f"{cause}; give both one size")
        if not self.is_label_studios:
            raise InputError(
                f"{cause} once its EXIF rotation is applied; if you drew on the unturned photo, "
                "remove that tag, and otherwise swap the width and the height in the export"
            )
        # It keeps shares of the upright photo, and multiplies them by the stored one's sides.
        return size.width / stated.width, size.height / stated.height


def is_export(root: Path) -> bool:
    return bool(_named_files(root) or _files_in(_usual_folders(root)))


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
                    boxed.add(categories[path][str(each["category_id"])])
    names = [name for each in categories.values() for name in each.values()]
    classes = DrawnClasses(names, root, has_boxes=bool(boxed), has_masks=has_masks or not boxed)
    contents = Contents(classes.label_set, {}, {}, credit=read_credit(root), is_export=True)
    listed_in: dict[Path, Path] = {}
    for path, document in documents.items():
        value_of = {key: classes.value_of[name] for key, name in categories[path].items()}
        subset = _subset(path, root)
        with reading(path):
            outlines, boxes = _by_image(
                document, value_of, {*map(classes.value_of.get, boxed)}, path
            )
            is_label_studios = path.stem in _LABEL_STUDIOS or "Label Studio" in str(
                document.get("info")
            )
            for key, entry in {str(each["id"]): each for each in document["images"]}.items():
                given = stated_path(entry["file_name"])
                name = f"{subset}/{given.stem}"
                while name in contents.subsets.setdefault(subset, set()):
                    name += "_"
                contents.subsets[subset].add(name)
                if image := _find_image(given, path, root, subset):
                    contents.images[name] = image
                    if listed_in.setdefault(image, path) != path:
                        raise InputError(
                            f"{listed_in[image]} and {path} both label {image}; remove one of them"
                        )
                origin = f"the label of {given} in {path}"
                sides = entry.get("width"), entry.get("height")
                drawing = _Drawing(
                    origin,
                    image,
                    sides,
                    outlines[key],
                    boxes[key],
                    classes.undrawn,
                    is_label_studios,
                )
                has_mask = outlines[key] or (classes.undrawn != UNLABELLED and all(sides))
                if has_mask or boxes[key] or (boxed and image and document["annotations"]):
                    contents.labels[name] = StoredLabel(
                        origin, drawing.mask if has_mask else None, drawing.boxes if boxed else None
                    )
    return contents


def _annotation_files(root: Path) -> list[Path]:
    """CVAT's are in annotations/, Roboflow's in each split, and Label Studio's at the top."""
    named = _named_files(root)
    others = _files_in([root, *sorted(root.glob("[!.]*"))], but=named)
    for path in others if named else ():
        if not path.name.startswith(_OTHER_TASKS):
            log.warning("Leaving out %s, as %s is read; name both alike", path, named[0].name)
    return named or others


def _named_files(root: Path) -> list[Path]:
    found = {path for pattern in _NAMED for path in root.glob(pattern)}
    return sorted(path for path in found if not path.name.startswith("."))


def _usual_folders(root: Path) -> list[Path]:
    return [root, root / "annotations", *(p for p in root.iterdir() if split_named(p.name))]


def _files_in(folders: list[Path], but: list[Path] | None = None) -> list[Path]:
    found: list[Path] = []
    for folder in folders:
        paths = [each for each in sorted(folder.glob("[!.]*.json")) if each not in (but or ())]
        if any(map(_is_coco, paths[:_JSON_FILES_OPENED])):
            found += filter(_is_coco, paths)
    return found


def _is_coco(path: Path) -> bool:
    is_label_studios = path.stem in _LABEL_STUDIOS and mentions(path, "file_name")
    return is_label_studios or mentions(path, "file_name", "annotations", "categories")


def _subset(path: Path, root: Path) -> str:
    if path.parent not in (root, root / "annotations"):
        return path.parent.name
    stem = path.name.partition(".")[0].removeprefix("instances_")
    return next(filter(split_named, stem.split("_")), stem)


def _categories(document: Any) -> dict[str, str]:
    """Roboflow lists the project itself, as a parent of all, maybe with a class's name."""
    used = {str(each["category_id"]) for each in document["annotations"]}
    categories = document["categories"]

    def is_only_a_parent(category: Any) -> bool:
        parents = [each.get("supercategory") for each in categories if each is not category]
        is_top = category.get("supercategory") == "none"
        return is_top and category["name"] in parents and str(category["id"]) not in used

    return {
        str(each["id"]): str(each["name"] or "")
        for each in categories
        if not is_only_a_parent(each)
    }


def _check_references(document: Any, categories: dict[str, str]) -> None:
    images: dict[str, str] = {}
    for each in document["images"]:
        if (first := images.setdefault(str(each["id"]), each["file_name"])) != each["file_name"]:
            raise ValueError(f"{first} and {each['file_name']} both have the id {each['id']}")
    for each in document["annotations"]:
        for key, known in (("category_id", categories), ("image_id", images)):
            if str(each[key]) not in known:
                raise ValueError(f"an annotation has the {key} {each[key]!r}, which is not listed")


def _by_image(
    document: Any, value_of: dict[str, int], boxed: set[int | None], path: Path
) -> tuple[dict[str, Outlines], dict[str, list[Box]]]:
    """An outlined object has a box too, if others of its class have only that."""
    outlines: dict[str, Outlines] = defaultdict(list)
    boxes: dict[str, list[Box]] = defaultdict(list)
    left_out = 0
    for each in document["annotations"]:
        image, value = str(each["image_id"]), value_of[str(each["category_id"])]
        if each.get("segmentation"):
            outlines[image].append((value, each["segmentation"]))
        if each.get("bbox") and value in boxed:
            boxes[image].append(_box(value, each))
        left_out += not (each.get("segmentation") or each.get("bbox"))
    if left_out and not (outlines or boxes):
        raise InputError(f"{path} holds neither outlines nor boxes; label with either")
    if left_out:
        log.warning("Leaving out %d annotations in %s without outline or box", left_out, path)
    if boxes and all(max(box[1:]) <= 1.001 for each in boxes.values() for box in each):
        raise InputError(f"{path} has boxes in shares of the image; COCO's are in pixels")
    return outlines, boxes


def _box(value: int, annotation: Any) -> Box:
    """CVAT states a turned box as it was before the turn. A side may be negative."""
    left, top, width, height = map(float, annotation["bbox"])
    if not math.isfinite(left + top + width + height):
        raise ValueError(f"a box is {annotation['bbox']}")
    across, down = abs(width), abs(height)
    attributes = annotation.get("attributes")
    if isinstance(attributes, dict) and (degrees := attributes.get("rotation")):
        cos, sin = (abs(part(math.radians(float(degrees)))) for part in (math.cos, math.sin))
        across, down = across * cos + down * sin, across * sin + down * cos
    left, top = left + (width - across) / 2, top + (height - down) / 2
    return Box(value, left, top, left + across, top + down)


def _find_image(given: Path, listing: Path, root: Path, subset: str) -> Path | None:
    """Label Studio may name an image by its place on the server. Only its name counts then."""
    below = ("", f"images/{subset}", "images", "data")
    folders = [base / each for base in (listing.parent, root, root / subset) for each in below]
    for spelling in (given, given.name, stated_path(unquote(given.name)).name):
        for folder in folders:
            path = Path(os.path.normpath(folder / spelling))
            if is_inside(path, root) and path.is_file():
                return path
    if not is_inside(listing.parent / given, root):
        raise InputError(
            f"{listing} names the image {given}, which lies outside the export; "
            f"copy it into {root / 'images'}"
        )
    return None
