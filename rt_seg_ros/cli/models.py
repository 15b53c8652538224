"""List the models and their weights. With --weights, download those ahead of time."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.registry import MODELS

_DINO_BACKBONE_MIB = 84.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="only this one; for a download, default: stdc1")
    parser.add_argument(
        "--weights", metavar="NAME", help="to download: a name in the list, or hf:OWNER/NAME"
    )
    parser.add_argument(
        "--backbone",
        type=options.path,
        metavar="FILE",
        help="keep this copy of DINOv2's model.safetensors for dino, in place of a download",
    )


def run(arguments: Namespace) -> None:
    if arguments.backbone:
        from rt_seg_ros.weights.dino_backbone import keep_copy

        print(keep_copy(arguments.backbone))
    elif arguments.weights:
        _download(arguments.model, arguments.weights)
    else:
        _list(arguments.model)


def _download(model: str | None, choice: str) -> None:
    """Opening them fetches a backbone too, and shows now what would stop the node later."""
    from rt_seg_ros.weights.loading import load_weights, weights_file

    path = weights_file(model, choice)
    load_weights(path)
    print(path)


def _list(only: str | None) -> None:
    if only:
        SettingError.unless_one_of("model", only, MODELS)
    rows = [row for model in MODELS if only in (None, model) for row in _rows(model)]
    header = ["Model", "Weights", "Scored on", "Val mIoU", "MiB", "Licence", "On disk"]
    options.print_table([header, *rows], text_columns=3)
    print("To download ahead of time: rt-seg models --model MODEL --weights NAME")


def _rows(model: str) -> list[list[str]]:
    from rt_seg_ros.weights.bundled_files import BUNDLED
    from rt_seg_ros.weights.catalogue import entries_of
    from rt_seg_ros.weights.dino_backbone import is_on_disk

    rows = []
    for each in BUNDLED:
        if each.model == model:
            miou, size = " ".join(f"{x:.1f}" for x in each.miou), each.path.stat().st_size / 2**20
            size += _DINO_BACKBONE_MIB if model == "dino" else 0
            on_disk = "yes" if model != "dino" or is_on_disk() else "no"
            rows.append(
                [each.name, "CamVid KITTI BDD", miou, f"{size:.1f}", "non-commercial", on_disk]
            )
    for name, entry in entries_of(model).items():
        size, on_disk = 4 * entry.parameters / 2**20, "yes" if entry.path.is_file() else "no"
        rows.append(
            [name, "Cityscapes", f"{entry.miou:.1f}", f"~{size:.0f}", "non-commercial", on_disk]
        )
    return [[model, *row] for row in rows]
