"""Roboflow's mask folders: per split, `_classes.csv` and `<name>_mask.png` beside each image."""

import csv
from pathlib import Path

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.datasets.contents import Contents, files_by_name, top_folders
from rt_seg_ros.sources.datasets.export_files import read_lines, reading
from rt_seg_ros.sources.datasets.named_classes import label_set_of
from rt_seg_ros.sources.datasets.painted_masks import Palette, painted_labels

_MASK = "_mask"


def is_export(root: Path) -> bool:
    return bool(_class_tables(root))


def read_export(root: Path) -> Contents:
    tables = _class_tables(root)
    names: dict[int, str] = {}
    files: dict[str, Path] = {}
    for table in tables:
        for value, name in _read_table(table).items():
            if names.setdefault(value, name) != name:
                raise InputError(
                    f"{value} is {name} in {table}, but {names[value]} in another split; "
                    "export all splits together"
                )
        folder = table.parent.relative_to(root)
        files |= {(folder / n).as_posix(): path for n, path in files_by_name(table.parent).items()}
    masks = {n.removesuffix(_MASK): path for n, path in files.items() if n.endswith(_MASK)}
    images = {n: path for n, path in files.items() if not n.endswith(_MASK)}
    palette = Palette(tables[0], label_set_of(dict(sorted(names.items())), root), {})
    labels, subsets = painted_labels(masks, palette), top_folders([*images, *masks])
    return Contents(palette.label_set, {**images}, labels, subsets, read_credit(root))


def read_credit(root: Path) -> str:
    """The name, address and licence that Roboflow writes beside an export of any format."""
    path = root / "README.dataset.txt"
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    wanted = [line for line in lines if line.startswith(("http", "Provided by", "License:"))]
    return "; ".join(line.strip("# ") for line in [*lines[:1], *wanted[:3]])


def _class_tables(root: Path) -> list[Path]:
    """A classification export has this file too, and no masks."""
    tables = sorted([*root.glob("_classes.csv"), *root.glob("[!.]*/_classes.csv")])
    return [each for each in tables if any(each.parent.glob(f"*{_MASK}.png"))]


def _read_table(path: Path) -> dict[int, str]:
    lines = read_lines(path)
    with reading(path):
        delimiter = max(",;\t", key=lines[-1].count)  # a spreadsheet may have saved it again
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        names = {int(row[0]): row[1].strip() for row in rows if row[0].strip().isdecimal()}
    if not names:
        raise InputError(f"{path} lists no classes; it needs lines such as `0, background`")
    return names
