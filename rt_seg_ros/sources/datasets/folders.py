"""Data sets that are folders of images and masks: a user's own, CamVid and Cityscapes."""

from pathlib import Path

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.sources.datasets.contents import Contents, files_by_name, grey_labels, top_folders
from rt_seg_ros.sources.datasets.named_classes import CLASS_FILE, read_class_file
from rt_seg_ros.sources.datasets.painted_masks import Palette, painted_labels
from rt_seg_ros.sources.files import IMAGE_SUFFIXES

_CAMVID_CREDIT = "CamVid, labelled by Brostow, Fauqueur and Cipolla (Cambridge); CC BY-NC 4.0"
_CITYSCAPES_CREDIT = "Cityscapes, by Cordts et al.; for non-commercial use"


def is_own(root: Path) -> bool:
    return all((root / each).exists() for each in (CLASS_FILE, "images", "masks"))


def read_own(root: Path) -> Contents:
    class_list = ClassList(read_class_file(root).get("classes"), root / CLASS_FILE, fewest=1)
    palette = Palette(class_list.path, class_list.label_set, class_list.value_of_color)
    images = files_by_name(root / "images")
    labels = painted_labels(files_by_name(root / "masks"), palette)
    return Contents(palette.label_set, {**images}, labels, top_folders([*images, *labels]))


def is_camvid(root: Path) -> bool:
    return any(each.is_dir() for each in root.glob("?*annot"))


def read_camvid(root: Path) -> Contents:
    """The 11-class form of the SegNet tutorial."""
    splits = [each.name.removesuffix("annot") for each in root.glob("?*annot")]
    images, labels = (
        {
            f"{split}/{path.stem}": path
            for split in splits
            for path in (root / f"{split}{ending}").glob("[!.]*")
            if path.suffix.lower() in IMAGE_SUFFIXES
        }
        for ending in ("", "annot")
    )
    return _published(images, labels, LABEL_SETS["camvid"], _CAMVID_CREDIT)


def is_cityscapes(root: Path) -> bool:
    return (root / "leftImg8bit").is_dir()


def read_cityscapes(root: Path) -> Contents:
    def files(folder: str, ending: str) -> dict[str, Path]:
        paths = (root / folder).glob(f"*/*/[!.]*{ending}")
        return {f"{path.parents[1].name}/{path.name.removesuffix(ending)}": path for path in paths}

    labels, label_set = files("gtFine", "_gtFine_labelIds.png"), "cityscapes"
    if not labels:
        labels, label_set = files("gtFine", "_gtFine_labelTrainIds.png"), "train_ids"
    images = files("leftImg8bit", "_leftImg8bit.png")
    return _published(images, labels, LABEL_SETS[label_set], _CITYSCAPES_CREDIT)


def _published(
    images: dict[str, Path], masks: dict[str, Path], label_set: LabelSet, credit: str
) -> Contents:
    subsets = top_folders([*images, *masks])
    return Contents(label_set, {**images}, grey_labels(masks), subsets, credit)
