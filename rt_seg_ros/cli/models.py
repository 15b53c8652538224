"""List the models and their weights. With --weights, download those ahead of time."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="only this one; for a download, default: stdc1")
    parser.add_argument("--weights", metavar="NAME", help="the catalogue name to download")
    parser.add_argument(
        "--backbone",
        type=options.path,
        metavar="FILE",
        help="keep this copy of DINOv2's model.safetensors for dino, in place of a download",
    )


def run(arguments: Namespace) -> None:
    from rt_seg_ros.core.errors import SettingError
    from rt_seg_ros.models.registry import MODELS
    from rt_seg_ros.weights import dino_backbone
    from rt_seg_ros.weights.loading import load_weights, weights_file

    if arguments.backbone:
        print(dino_backbone.keep_copy(arguments.backbone))
        return
    if arguments.weights:
        print(path := weights_file(arguments.model, arguments.weights))
        if backbone := load_weights(path).card.backbone:
            print(dino_backbone.backbone_file(backbone)[0])
        return
    if arguments.model:
        SettingError.unless_one_of("model", arguments.model, MODELS)
    rows = [row for model in MODELS if arguments.model in (None, model) for row in _rows(model)]
    header = ["Model", "Weights", "Scored on", "Val mIoU", "MiB", "Licence", "On disk"]
    options.print_table([header, *rows], text_columns=3)
    print("To download ahead of time: rt-seg models --model MODEL --weights NAME")


def _rows(model: str) -> list[list[str]]:
    from rt_seg_ros.weights.bundled_files import BUNDLED
    from rt_seg_ros.weights.catalogue import entries_of

    rows = []
    for each in BUNDLED:
        if each.model == model:
            miou, size = " ".join(f"{x:.1f}" for x in each.miou), each.path.stat().st_size / 2**20
            rows.append(
                [each.name, "CamVid KITTI BDD", miou, f"{size:.1f}", "non-commercial", "yes"]
            )
    for name, entry in entries_of(model).items():
        size, on_disk = 4 * entry.parameters / 2**20, "yes" if entry.path.is_file() else "no"
        rows.append(
            [name, "Cityscapes", f"{entry.miou:.1f}", f"~{size:.0f}", "non-commercial", on_disk]
        )
    return [[model, *row] for row in rows]
