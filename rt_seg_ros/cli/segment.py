"""Write masks and overlays for an image, a folder or a video, without ROS."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import closing

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=options.path, metavar="INPUT", help=options.FOOTAGE)
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    options.add_overwrite(parser)
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.images.overlays import blend, colorize
    from rt_seg_ros.images.results import ResultFolder
    from rt_seg_ros.sources.footage import Frame, open_footage

    footage = open_footage(arguments.input, excluding=arguments.out)
    results = ResultFolder(
        arguments.out,
        source=arguments.input,
        video_rate=footage.rate if footage.is_video else None,
        overwrite=arguments.overwrite,
    )
    segmenter = options.build_segmenter(arguments)
    in_flight: deque[Frame] = deque()  # itertools.tee would hold on to dozens of frames

    def read_frames() -> Iterator[Rgb]:
        for frame in footage:
            in_flight.append(frame)
            yield frame.rgb

    with closing(results):
        for result in tqdm(segmenter.stream(read_frames()), total=footage.count, unit="frame"):
            name, rgb = in_flight.popleft()
            results.add(name, result.mask, blend(rgb, colorize(result.mask, segmenter.classes)))
    print(f"Masks written to {arguments.out / 'mask'}: {results.count}")
    footage.check_all_was_read()
