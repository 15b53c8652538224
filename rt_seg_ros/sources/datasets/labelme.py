"""Labelme's files: one JSON per image, whose shapes are drawn in order."""

import logging
import math
import os
from base64 import b64decode
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import decode, exif_orientation, upright
from rt_seg_ros.sources.datasets.contents import (
    Contents,
    EmbeddedImage,
    StoredLabel,
    top_folders,
    upright_size,
)
from rt_seg_ros.sources.datasets.export_files import (
    canvas,
    coordinates,
    is_inside,
    mentions,
    read_json,
    read_lines,
    reading,
    stated_path,
)
from rt_seg_ros.sources.datasets.named_classes import DrawnClasses, label_set_of
from rt_seg_ros.sources.datasets.painted_masks import Palette, read_painted_mask
from rt_seg_ros.sources.files import IMAGE_SUFFIXES

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # as Labelme's own converters draw them
_JSON_FILES_OPENED = 200  # before a folder counts as plain images
_NAMES = "label_names.txt"
_WAY_OUT = "../.."  # as far as from labels/train to images/train

log = logging.getLogger(__name__)


def is_export(root: Path) -> bool:
    return any(mentions(path, "shapes") for path in islice(_json_files(root), _JSON_FILES_OPENED))


def read_export(root: Path) -> Contents:
    images: dict[str, Path | EmbeddedImage] = {}
    drawn: dict[str, Path] = {}
    names: set[str] = set()
    blank: dict[str, Path] = {}
    for path in _json_files(root):
        document = read_json(path)
        if not (isinstance(document, dict) and "shapes" in document):
            continue
        name = path.relative_to(root).with_suffix("").as_posix()
        with reading(path):
            names |= {str(shape["label"]) for shape in document["shapes"]}
            (drawn if document["shapes"] else blank)[name] = path
            if image := _find_image(path, document, root):
                images[name] = image
    files = (each for each in images.values() if isinstance(each, Path))
    for folder in sorted({each.parent for each in files if not is_inside(each, root)}):
        log.info("Reading images from %s, outside %s", folder.resolve(), root)
    listing = root / "labels.txt"
    classes = DrawnClasses((read_lines(listing) if listing.is_file() else []) + sorted(names), root)
    labels = {
        name: StoredLabel(str(path), partial(_paint, path, images.get(name), classes))
        for name, path in (drawn if classes.undrawn == UNLABELLED else drawn | blank).items()
    }
    subsets = top_folders([*images, *labels])
    return Contents(classes.label_set, images, labels, subsets, is_export=True)


def is_converted(root: Path) -> bool:
    """By `labelme_json_to_dataset` or `labelme_export_json`, into a folder for each image."""
    return any(root.glob(f"*/{_NAMES}"))


def read_converted(root: Path) -> Contents:
    listings = {
        path.parent.relative_to(root).as_posix(): read_lines(path)
        for path in sorted(root.rglob(_NAMES))
    }
    classes = DrawnClasses([name for each in listings.values() for name in each], root)

    def read(folder: str) -> Mask:
        """Each folder numbers its own classes."""
        path = root / folder / "label.png"
        own = label_set_of(dict(enumerate(listings[folder])), root)
        values = read_painted_mask(path, Palette(root / folder / _NAMES, own, {}))
        own.check(values, path)
        table = np.full(256, UNLABELLED, np.uint8)
        table[: len(listings[folder])] = [classes.value_of[name] for name in listings[folder]]
        return table[values]

    labels = {name: StoredLabel(str(root / name), partial(read, name)) for name in listings}
    images = {name: root / name / "img.png" for name in listings}
    return Contents(classes.label_set, {**images}, labels, top_folders(labels), is_export=True)


def _json_files(root: Path) -> list[Path]:
    paths = root.rglob("*.json")
    return sorted(p for p in paths if "/." not in f"/{p.relative_to(root).as_posix()}")


def _find_image(path: Path, document: Any, root: Path) -> Path | EmbeddedImage | None:
    """What was drawn on comes first: the copy inside, then the named file, then a renamed one."""
    if document.get("imageData"):
        return EmbeddedImage(path, partial(_embedded_bytes, path))
    given = stated_path(document["imagePath"])
    named = Path(os.path.normpath(path.parent / given))
    is_near = is_inside(named, root if given.is_absolute() else root / _WAY_OUT)
    beside = [path.parent / given.name, *map(path.with_suffix, IMAGE_SUFFIXES)]
    found = next(filter(Path.is_file, [named, *beside] if is_near else beside), None)
    if not (found or is_near):
        raise InputError(
            f"{path} names the image {given}, which lies outside the export; "
            "copy it beside that file"
        )
    return found


def _embedded_bytes(path: Path) -> bytes:
    with reading(path):
        return b64decode(read_json(path)["imageData"])


def _paint(path: Path, image: Path | EmbeddedImage | None, classes: DrawnClasses) -> Mask:
    from PIL import Image, ImageDraw

    document = read_json(path)
    with reading(path):
        if image is None or document.get("imageWidth"):
            orientation, size = 1, Size(int(document["imageWidth"]), int(document["imageHeight"]))
        else:  # early versions state no size, and show a photo as it is stored
            orientation, size = exif_orientation(image.read_bytes()), upright_size(image)
            size = Size(*size.shape) if orientation > 4 else size
        picture = Image.fromarray(canvas(size, classes.undrawn)).copy()
        for shape in document["shapes"]:
            _draw(ImageDraw.Draw(picture), shape, classes.value_of[str(shape["label"])])
    return upright(np.array(picture), orientation)


def _draw(pen: Any, shape: Any, value: int) -> None:
    points = coordinates(shape["points"])
    corners = [tuple(each) for each in points.tolist()]
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            if len(corners) > 2:
                pen.polygon(corners, fill=value, outline=value)
        case "rectangle":
            pen.rectangle([*points.min(0), *points.max(0)], fill=value, outline=value)
        case "line" | "linestrip":
            pen.line(corners, fill=value, width=_LINE_WIDTH, joint="curve")
        case "circle":
            _draw_disc(pen, points[0], math.dist(*corners), value)
        case "point" | "points":
            for centre in points:
                _draw_disc(pen, centre, _POINT_RADIUS, value)
        case "mask":
            pen.bitmap(points[0].round().astype(int).tolist(), _stencil(shape["mask"]), fill=value)
        case other:
            raise ValueError(f"the shape type {other!r} is unknown")


def _draw_disc(pen: Any, centre: Any, radius: float, value: int) -> None:
    pen.ellipse([*(centre - radius), *(centre + radius)], fill=value, outline=value)


def _stencil(encoded: str) -> Any:
    from PIL import Image

    patch = decode(b64decode(encoded), cv2.IMREAD_GRAYSCALE)
    if patch is None:
        raise ValueError("a shape's mask is no image")
    return Image.fromarray(patch != 0)
