"""Recognises a labelled data set by its folders, which also say what its labels mean."""

from functools import partial
from pathlib import Path

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.sources.datasets.dataset import Dataset, Files
from rt_seg_ros.sources.files import IMAGE_SUFFIXES, find_images

_CAMVID_CREDIT = "CamVid, labelled by Brostow, Fauqueur and Cipolla (Cambridge); CC BY-NC 4.0"
_CITYSCAPES_CREDIT = "Cityscapes, by Cordts et al.; for non-commercial use"
_HELD_OUT = 10  # one part in so many, where a user's folder has no splits


def is_dataset(root: Path) -> bool:
    return (root / "leftImg8bit").is_dir() or any(root.glob("*annot")) or _is_own(root)


def open_dataset(root: Path, split: str) -> Dataset:
    layout = _cityscapes if (root / "leftImg8bit").is_dir() else _own if _is_own(root) else _camvid
    dataset = layout(root, split)
    if not dataset.count or not dataset.labels:
        raise InputError(
            f"{root} has no labelled split {split!r}; it needs CamVid's {split}/ and "
            f"{split}annot/, Cityscapes' leftImg8bit/{split}/ and gtFine/{split}/, or "
            "classes.yaml with images/ and masks/ of two or more frames (docs/training.md)"
        )
    return dataset


def _camvid(root: Path, split: str) -> Dataset:
    """The 11-class form of the SegNet tutorial."""
    images, labels = (
        {path.stem: path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES}
        for folder in (root / split, root / f"{split}annot")
    )
    return Dataset(images, labels, LABEL_SETS["camvid"], _CAMVID_CREDIT)


def _cityscapes(root: Path, split: str) -> Dataset:
    def files(folder: str, ending: str) -> Files:
        paths = (root / folder / split).glob(f"*/[!.]*{ending}")
        return {path.name.removesuffix(ending): path for path in paths}

    labels, label_set = files("gtFine", "_gtFine_labelIds.png"), "cityscapes"
    if not labels:
        labels, label_set = files("gtFine", "_gtFine_labelTrainIds.png"), "train_ids"
    images = files("leftImg8bit", "_leftImg8bit.png")
    return Dataset(images, labels, LABEL_SETS[label_set], _CITYSCAPES_CREDIT)


def _is_own(root: Path) -> bool:
    return (root / "classes.yaml").is_file() and (root / "images").is_dir()


def _own(root: Path, split: str) -> Dataset:
    listing = root / "classes.yaml"
    class_list = ClassList(read_mapping(listing, as_text=True).get("classes"), listing)
    has_splits = (root / "images/train").is_dir() and (root / "images/val").is_dir()
    images, masks = (
        _by_name(root / part / (split if has_splits else "")) for part in ("images", "masks")
    )
    for path in masks.values():
        if path.suffix.lower() != ".png":
            raise InputError(f"{path} is no PNG; save masks as PNG, as lossy formats blur classes")
    if not has_splits:
        # From the end, not at random: neighbouring frames of a drive are near copies.
        paired = [name for name in images if name in masks]
        held_out = set(paired[-max(1, len(paired) // _HELD_OUT) :])
        wanted = {"train": (images.keys() | masks.keys()) - held_out, "val": held_out}.get(
            split, ()
        )
        images, masks = ({n: files[n] for n in files if n in wanted} for files in (images, masks))
    from rt_seg_ros.sources.datasets.painted_masks import (
        read_painted_mask,
    )  # only these need Pillow

    read = partial(read_painted_mask, class_list=class_list)
    return Dataset(images, masks, class_list.label_set, root.resolve().name, read)


def _by_name(folder: Path) -> Files:
    files: Files = {}
    for path in find_images(folder, None) if folder.is_dir() else ():
        name = path.relative_to(folder).with_suffix("").as_posix()
        if files.setdefault(name, path) != path:
            raise InputError(f"{files[name]} and {path} share a name; rename or remove one")
    return files
