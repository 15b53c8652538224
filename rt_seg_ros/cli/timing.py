"""Time the real node with raw, YUV, Bayer and JPEG cameras, and with four at once."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size

_CASES = ("start", "rgb8", "bgr8", "yuv", "bayer", "jpeg", "overlay", "jpeg_overlay", "four")
_SIZES = (Size(640, 360), Size(1920, 1080))
_DISTINCT_FRAMES = 4


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"{options.FOOTAGE}; default: a synthetic drive", optional=True)
    add, number = parser.add_argument, options.positive_number
    add("--case", action="append", choices=_CASES, help="may be repeated; default: all")
    add(
        "--camera-size",
        action="append",
        type=options.size,
        metavar="WxH",
        help="may be repeated; default: 640x360 and 1920x1080",
    )
    add("--rate", type=number, default=30, metavar="HZ", help="of each camera; default: 30")
    add("--seconds", type=number, default=3, help="of each case and size; default: 3")
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.ros.tools.camera_timing import CASES, camera_timer
    from rt_seg_ros.sources.opening import open_footage

    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    frames = [frame.rgb for frame in islice(footage, _DISTINCT_FRAMES)]
    if not frames:
        raise InputError(f"{arguments.input} holds no readable frame; give another input")
    names, sizes = arguments.case or _CASES, arguments.camera_size or _SIZES
    cases = [case for case in CASES if case.name in names]
    with camera_timer(options.model_settings(arguments), frames) as timer:
        if "start" in names:
            (first, _), (second, peak) = (timer.start_up(sizes[-1]) for _ in range(2))
            again = f"and again {second:.1f} s, in {peak:.0f} MiB"
            print(f"To the first mask at {sizes[-1]}: {first:.1f} s, {again}")
        if not cases:
            return
        timings = timer.time(cases, sizes, arguments.rate, arguments.seconds)
        rows = [["Case", "Camera", "Frames", "Masks", "Overlays", "Median ms", "p95 ms", "CPU ms"]]
        for case, size, timing in tqdm(timings, total=len(cases) * len(sizes), leave=False):
            masks, *overlays = timing.answered.values()
            counts = timing.sent, masks, overlays[0] if overlays else ""
            times = timing.median_ms, timing.p95_ms, timing.cpu_ms
            rows.append([case.name, str(size), *map(str, counts), *(f"{x:.1f}" for x in times)])
    options.print_table(rows, text_columns=2)
