"""Write the frames most worth labelling, with predicted labels to correct in CVAT."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import SettingError

_SURE_WORTH = 0.02  # of a frame with no unsure pixel, so that an unusual one is still picked


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("--count", type=_count, default=20, metavar="N", help="default: 20")
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    options.add_camera(parser)
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from rt_seg_ros.core.arrays import Rgb
    from rt_seg_ros.core.safe_files import refuse_output_inside, replacing
    from rt_seg_ros.evaluation.as_the_node import masks_as_the_node
    from rt_seg_ros.images.view import View, cropped
    from rt_seg_ros.segmenter import Segmenter
    from rt_seg_ros.sources.datasets import cvat
    from rt_seg_ros.sources.datasets.layouts import open_frames
    from rt_seg_ros.sources.varied import varied_frames

    out = arguments.out
    refuse_output_inside(out, arguments.input)
    for name in cvat.WRITTEN:  # never replaced, as they may hold hours of corrections
        if os.path.lexists(out / name):
            raise SettingError(f"{out / name} exists; choose another --out")
    footage = open_frames(arguments.input, arguments.camera_topic, arguments.bit_depth)
    with (
        Segmenter(*options.model_settings(arguments)) as segmenter,
        replacing(out / cvat.IMAGES) as images,
    ):

        def worth(rgb: Rgb) -> float:
            return _SURE_WORTH + (segmenter(cropped(rgb, arguments.crop_bottom)).unsure_share or 0)

        frames = varied_frames(footage, arguments.count, worth)
        view = View(segmenter.least_size_for, arguments.crop_bottom)
        masks = masks_as_the_node(segmenter, view, frames)
        labelled = ((each.frame.name, each.frame.rgb, each.mask) for each in masks)
        names = cvat.write_for_import(images.parent, labelled, segmenter.classes)
        for name in cvat.WRITTEN[1:]:
            (images.parent / name).rename(out / name)
        engine = segmenter.engine
    print(f"Frames written to {out / cvat.IMAGES}: {len(names)}, model-labelled with {engine}")
    if len(names) < arguments.count:
        print(f"The input has no more than {len(names)} different frames with a usable picture.")
    print(
        f"In CVAT, make a task of them with the labels in {out / cvat.TASK_LABELS}, and upload "
        f'{out / cvat.ARCHIVE} as "Segmentation mask 1.1" (docs/labels.md).'
    )
    footage.check_all_was_read()


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text} is no whole number above 0")
    return int(text)
