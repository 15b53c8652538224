"""Recognises a labelled data set by its files, which also say what its labels mean."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.sources.datasets import coco, cvat, folders, labelme, roboflow, yolo
from rt_seg_ros.sources.datasets.contents import Contents, split_named
from rt_seg_ros.sources.datasets.dataset import Dataset
from rt_seg_ros.sources.datasets.named_classes import read_class_file, without_unused_background
from rt_seg_ros.sources.footage import Footage
from rt_seg_ros.sources.opening import open_footage

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class _Layout(NamedTuple):
    name: str
    is_in: Callable[[Path], bool]
    read: Callable[[Path], Contents]
    has_mask_files: bool = True


_FOLDERS = (
    _Layout("Cityscapes", folders.is_cityscapes, folders.read_cityscapes),
    _Layout("images and masks", folders.is_own, folders.read_own),
    _Layout("CamVid", folders.is_camvid, folders.read_camvid),
)
_EXPORTS = (
    _Layout("CVAT's segmentation masks", cvat.is_export, cvat.read_export),
    _Layout("Roboflow's masks", roboflow.is_export, roboflow.read_export),
    _Layout("COCO JSON", coco.is_export, coco.read_export, has_mask_files=False),
    _Layout("Labelme's files", labelme.is_export, labelme.read_export, has_mask_files=False),
)
# Often converted from one of those, and left beside it.
_CONVERSIONS = (
    _Layout("Labelme's converted folders", labelme.is_converted, labelme.read_converted),
    _Layout("YOLO's text files", yolo.is_export, yolo.read_export, has_mask_files=False),
)


def is_dataset(root: Path) -> bool:
    return _recognise(root) is not None


def is_wrapped(root: Path) -> bool:
    """Whether it is a data set only as long as that set's folder is all that it holds."""
    found = _recognise(root)
    return found is not None and found[1] != root


def open_frames(path: Path, camera_topic: str | None = None, bit_depth: int = 0) -> Footage:
    """As `open_footage`, but a data set with mask files gives only its training images."""
    found = _recognise(path)
    if found and found[0].has_mask_files:
        contents = found[0].read(found[1])
        names = contents.names_for_scoring("train") or contents.names_for_scoring("val")
        return Dataset(contents, names, bit_depth)
    return open_footage(path, camera_topic=camera_topic, bit_depth=bit_depth)


def open_dataset(root: Path, split: str, *, whole: bool = False, bit_depth: int = 0) -> Dataset:
    """Without splits, `val` is the last tenth and `train` the rest; with `whole`, both are all."""
    found = _recognise(root)
    if found is None:
        raise InputError(
            f"{root} has no labelled split {split!r}, as it is no data set in a known layout; "
            "give a folder with classes.yaml, images/ and masks/, CamVid, Cityscapes, COCO, YOLO, "
            "or an export of CVAT, Label Studio, Labelme or Roboflow (docs/labels.md)"
        )
    layout, root = found
    contents = layout.read(root)
    credit = read_class_file(root).get("credit") or contents.credit or root.resolve().name
    if not isinstance(credit, str):
        raise InputError(f"the credit in {root / 'classes.yaml'} is no text; put it in quotes")
    contents.credit = credit
    all_boxed = str(read_class_file(root).get("all_boxed", "false")).lower()
    SettingError.unless_one_of(f"all_boxed in {root / 'classes.yaml'}", all_boxed, _TRUTHS)
    contents.all_boxed = _TRUTHS[all_boxed]
    if contents.labels and not contents.images:
        raise InputError(
            f"{root} holds {layout.name}, but no images; export it with its images, or copy them "
            "in (docs/labels.md)"
        )
    if contents.is_export:
        contents.label_set = without_unused_background(contents, root)
    names = contents.names_for_scoring(split) if whole else contents.names_for_training(split)
    dataset = Dataset(contents, names, bit_depth)
    if not dataset.count or not dataset.labels:
        labelled = [key for key, each in contents.subsets.items() if each & contents.labels.keys()]
        remedy = f"it has {', '.join(sorted(labelled))}" if labelled else "it has no splits"
        if len(contents.labels.keys() & contents.images.keys()) < 2:
            remedy = "it needs two or more images, each with a label of the same name"
        raise InputError(f"{root} has no labelled split {split!r}; {remedy} (docs/labels.md)")
    if whole:
        contents.say_what_is_left_out(names)
    elif split_named(split) == "train":
        contents.say_what_is_left_out(names | contents.names_for_training("val"))
    return dataset


def _recognise(root: Path) -> tuple[_Layout, Path] | None:
    if root.suffix.lower() == ".zip" and root.is_file():
        raise InputError(f"{root} is an archive; unzip it, and give the folder")
    if root.suffix.lower() == ".json" and root.is_file():
        raise InputError(f"{root} is only a part of an export; give the folder with its images")
    if not root.is_dir():
        return None
    entries = [each for each in root.glob("[!.]*") if each.name != "__MACOSX"]
    is_wrapper = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
    if is_wrapper and (inner := _recognise(entries[0])):  # unzipping often adds a folder
        return inner
    if layout := next((each for each in _FOLDERS if each.is_in(root)), None):
        return layout, root
    exports = [each for each in _EXPORTS if each.is_in(root)]
    if len(exports) > 1:
        raise InputError(
            f"{root} holds both {exports[0].name} and {exports[1].name}; "
            "remove the labels that you do not want"
        )
    layout = exports[0] if exports else next((e for e in _CONVERSIONS if e.is_in(root)), None)
    return (layout, root) if layout else None
