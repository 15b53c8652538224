"""Score models on a bag or a labelled data set: accuracy, speed and pictures."""

import json
from argparse import ArgumentParser, Namespace
from itertools import product
from typing import TYPE_CHECKING, Any

from rt_seg_ros.cli import options, scored_input
from rt_seg_ros.core.errors import RtSegError, SettingError
from rt_seg_ros.core.settings import CAMERA_TOPIC, ModelSettings

if TYPE_CHECKING:
    from rt_seg_ros.evaluation.footage_to_score import FootageToScore
    from rt_seg_ros.evaluation.mask_sources import MaskSource


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"a labelled data set, {options.FOOTAGE}")
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace the report in DIR")
    options.add_camera(parser)
    scored_input.add_label_options(parser).add_argument(
        "--merge", choices=["camvid"], help="score in CamVid's eleven classes, finer ones merged"
    )

    options.add_segmenter(parser.add_argument_group("models (repeat to compare)"), several=True)

    nodes = parser.add_argument_group("a node's masks")
    nodes.add_argument("--live", action="store_true", help="replay to a node in a private domain")
    nodes.add_argument(
        "--attach",
        nargs="?",
        const=CAMERA_TOPIC,
        metavar="TOPIC",
        help="replay to your running node, on TOPIC (/camera/image_raw)",
    )
    nodes.add_argument("--rate", type=options.positive_number, metavar="HZ", help="of the replay")
    nodes.add_argument("--mask-topic", metavar="TOPIC", help="in the bag, or of the attached node")
    nodes.add_argument("--mask-set", metavar="SET", help="the ids on that topic, as --label-set")

    limits = parser.add_argument_group("limits (exit status 1 if any run misses one)")
    limits.add_argument("--min-miou", type=options.positive_number, metavar="PERCENT")
    limits.add_argument(
        "--max-latency-ms",
        type=options.positive_number,
        metavar="MS",
        help="95th percentile; the budget in the plot",
    )


@scored_input.logging_each_line_once()
def run(arguments: Namespace) -> None:
    from rt_seg_ros.core.classes import CAMVID
    from rt_seg_ros.core.safe_files import replacing
    from rt_seg_ros.evaluation import report
    from rt_seg_ros.evaluation.comparison import Comparison

    _check_options(arguments)
    page, figures = arguments.out / "report.html", arguments.out / "metrics.json"
    options.refuse_existing(page, figures, overwrite=arguments.overwrite)
    drive = scored_input.open_input(arguments, [page, figures])
    if drive.boxed and not drive.labels and arguments.min_miou:
        raise SettingError(f"--min-miou needs masks, and {drive.path} has only boxes; drop it")
    if not (drive.labels or drive.boxed) and (arguments.min_miou or arguments.merge):
        raise SettingError("--min-miou and --merge need labels, and none were found; see --labels")
    sources = _mask_sources(arguments, drive)
    coarser = CAMVID if arguments.merge else ()
    mask_sets = [each.mask_set for each in sources]
    comparison = Comparison(drive, mask_sets, arguments.label_set, coarser)

    # Entered first, so that a folder that cannot be written fails before the work.
    with replacing(page) as new_page, replacing(figures) as new_figures:
        for source in sources:
            comparison.add(source)
        metrics, framing = comparison.metrics(), report.Framing(arguments.max_latency_ms)
        options.print_table(report.summary_table(metrics, framing), text_columns=2)
        if by_class := report.box_table(metrics):
            print()
            options.print_table(by_class, text_columns=1)
        new_page.write_bytes(report.page(comparison, framing))
        new_figures.write_text(json.dumps(metrics) + "\n")
    print(*report.remarks(metrics), f"Report: {page}", sep="\n")
    drive.footage.check_all_was_read()
    _check_limits(arguments, metrics["runs"])


def _check_options(arguments: Namespace) -> None:
    others_masks = arguments.attach or arguments.mask_topic
    if others_masks and _models(arguments) != [ModelSettings()]:
        raise SettingError("--attach and --mask-topic score another node; drop the model options")
    if others_masks and arguments.crop_bottom:
        raise SettingError("--attach and --mask-topic score another node; set crop_bottom there")
    if arguments.mask_set and not others_masks:
        raise SettingError(
            "--mask-set describes another node's masks; add --attach or --mask-topic"
        )
    if arguments.live and arguments.mask_topic and not arguments.attach:
        raise SettingError("--mask-topic with --live names your node's topic; add --attach")
    if arguments.rate and not (arguments.live or arguments.attach):
        raise SettingError("--rate is the rate of a replay; add --live")


def _models(arguments: Namespace) -> list[ModelSettings]:
    models, files = arguments.model or [None], arguments.weights or [None]
    networks = (
        zip(models, files, strict=True) if len(models) == len(files) else product(models, files)
    )
    rest = [
        arguments.input_size or [None],
        arguments.device or ["auto"],
        arguments.precision or ["auto"],
        [arguments.threads],
        arguments.engine or ["auto"],
    ]
    return [ModelSettings(*network, *others) for network, *others in product(networks, *rest)]


def _mask_sources(arguments: Namespace, drive: "FootageToScore") -> "list[MaskSource]":
    from rt_seg_ros.core.classes import OBSTACLE
    from rt_seg_ros.core.label_sets import find_label_set
    from rt_seg_ros.core.settings import MASK_TOPIC
    from rt_seg_ros.evaluation.common_classes import with_obstacle
    from rt_seg_ros.evaluation.mask_sources import Offline, Recorded
    from rt_seg_ros.evaluation.mask_stores import recorded_label_set

    mask_set = with_obstacle(find_label_set(arguments.mask_set or "train_ids", (OBSTACLE,)))
    if arguments.attach:
        from rt_seg_ros.ros.tools.live_masks import Attached

        return [
            Attached(arguments.attach, arguments.mask_topic or MASK_TOPIC, mask_set, arguments.rate)
        ]
    if topic := arguments.mask_topic:
        if not drive.bag:
            raise SettingError("--mask-topic names a topic in a bag, and the input is none")
        recorded = None if arguments.mask_set else recorded_label_set(drive.bag, topic)
        return [Recorded(topic, recorded or mask_set)]
    if arguments.live:
        from rt_seg_ros.ros.tools.live_masks import Live

        return [Live(each, arguments.rate, arguments.crop_bottom) for each in _models(arguments)]
    return [Offline(each, arguments.crop_bottom) for each in _models(arguments)]


def _check_limits(arguments: Namespace, runs: list[dict[str, Any]]) -> None:
    misses = []
    for each in runs:
        miou, latency = each["miou"], each["latency_ms"]["p95"]
        if arguments.min_miou and miou < arguments.min_miou:
            misses.append(f"{each['name']} has mIoU {miou:.2f}, under --min-miou")
        if arguments.max_latency_ms and latency > arguments.max_latency_ms:
            misses.append(
                f"{each['name']} has a p95 latency of {latency} ms, over --max-latency-ms"
            )
    if misses:
        raise RtSegError("; ".join(misses))
