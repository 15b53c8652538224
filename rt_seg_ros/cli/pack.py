"""Write a labelled data set as a bag: /camera/image_raw, and /camera/labels in class ids."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.settings import CAMERA_TOPIC


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "dataset", type=options.path, metavar="DATASET", help="see docs/labels.md for the layouts"
    )
    parser.add_argument("--split", default="val", help="default: val, or all if it has no splits")
    parser.add_argument(
        "--out", type=options.path, metavar="BAG", required=True, help="a new folder or .mcap file"
    )
    parser.add_argument(
        "--rate", type=options.positive_number, default=10, metavar="HZ", help="default: 10"
    )


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.core.label_sets import LabelSet
    from rt_seg_ros.core.safe_files import refuse_output_inside
    from rt_seg_ros.core.settings import LABEL_TOPIC
    from rt_seg_ros.sources.bag_writer import new_bag
    from rt_seg_ros.sources.datasets.layouts import open_dataset

    refuse_output_inside(arguments.out, arguments.dataset)
    dataset = open_dataset(arguments.dataset, arguments.split, whole=True)
    if not dataset.has_masks:
        raise InputError(
            f"{arguments.dataset} has only boxes, which a bag cannot hold; give `eval` the folder"
        )
    if dataset.has_boxes:
        print("The bag gets the set's masks, and not its boxes.")
    dataset.rate = arguments.rate
    label_set = LabelSet.of(dataset.label_set.classes)
    with new_bag(arguments.out) as bag:
        for frame, label in tqdm(dataset.pairs(), total=dataset.count, unit="frame"):
            bag.write_image(CAMERA_TOPIC, frame.rgb, frame)
            bag.write_mask(LABEL_TOPIC, label, frame, label_set)
    print(f"Frames written to {arguments.out}: {dataset.count - dataset.skipped}")
    dataset.check_all_was_read()
