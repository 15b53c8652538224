"""Labelme's files: one JSON per image, whose shapes are drawn in order."""

import math
from base64 import b64decode
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import decode
from rt_seg_ros.sources.datasets.contents import Contents, EmbeddedImage, StoredLabel, top_folders
from rt_seg_ros.sources.datasets.export_files import (
    canvas,
    coordinates,
    mentions,
    read_json,
    read_lines,
    reading,
)
from rt_seg_ros.sources.datasets.named_classes import DrawnClasses
from rt_seg_ros.sources.files import IMAGE_SUFFIXES

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # as Labelme's own converters draw them
_JSON_FILES_OPENED = 200  # before a folder counts as plain images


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
            if image := _find_image(path, document):
                images[name] = image
    listing = root / "labels.txt"
    classes = DrawnClasses((read_lines(listing) if listing.is_file() else []) + sorted(names), root)
    labels = {
        name: StoredLabel(str(path), partial(_paint, path, classes))
        for name, path in (drawn if classes.undrawn == UNLABELLED else drawn | blank).items()
    }
    subsets = top_folders([*images, *labels])
    return Contents(classes.label_set, images, labels, subsets, is_export=True)


def _json_files(root: Path) -> list[Path]:
    paths = root.rglob("*.json")
    return sorted(p for p in paths if "/." not in f"/{p.relative_to(root).as_posix()}")


def _find_image(path: Path, document: Any) -> Path | EmbeddedImage | None:
    """What was drawn on comes first: the copy inside, then the named file, then a renamed one."""
    if document.get("imageData"):
        return EmbeddedImage(path, partial(_embedded_bytes, path))
    given = Path(PureWindowsPath(document["imagePath"]).as_posix())
    places = [path.parent / given, path.parent / given.name, *map(path.with_suffix, IMAGE_SUFFIXES)]
    return next((each for each in places if each.is_file()), None)


def _embedded_bytes(path: Path) -> bytes:
    with reading(path):
        return b64decode(read_json(path)["imageData"])


def _paint(path: Path, classes: DrawnClasses) -> Mask:
    from PIL import Image, ImageDraw

    document = read_json(path)
    with reading(path):
        size = Size(int(document["imageWidth"]), int(document["imageHeight"]))
        picture = Image.fromarray(canvas(size, classes.undrawn)).copy()
        for shape in document["shapes"]:
            _draw(ImageDraw.Draw(picture), shape, classes.value_of[str(shape["label"])])
    return np.array(picture)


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
