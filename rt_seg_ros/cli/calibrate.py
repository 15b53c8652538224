"""Add int8 ranges to weights, from your own footage, so that a CPU runs them faster."""

from argparse import ArgumentParser, Namespace
from statistics import mean

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import EngineError, SettingError


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("--out", type=options.path, metavar="FILE", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE")
    parser.add_argument(
        "--max-changed",
        type=options.positive_number,
        default=1.0,
        metavar="PERCENT",
        help="layers stay in float until no more pixels change class; default: %(default)s",
    )
    options.add_network(parser)


def run(arguments: Namespace) -> None:
    from rt_seg_ros.core.sizes import Size
    from rt_seg_ros.deploy.calibration import Segment, calibrate, segment_with
    from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
    from rt_seg_ros.sources.footage import spread_sample
    from rt_seg_ros.sources.opening import open_footage
    from rt_seg_ros.weights.card import ONNX
    from rt_seg_ros.weights.input_sizes import InputSizes
    from rt_seg_ros.weights.loading import choose_weights
    from rt_seg_ros.weights.native import save_weights

    if arguments.out.suffix != ".safetensors":
        raise SettingError(f"--out is {arguments.out}; give a name that ends in .safetensors")
    options.refuse_existing(arguments.out, overwrite=arguments.overwrite)
    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    weights = choose_weights(arguments.model, arguments.weights)
    if weights.card.model == ONNX:
        raise SettingError("an ONNX file runs as it was written; quantise it with its own tools")
    weights = weights.without_training_heads()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work

    sample = spread_sample(footage, 48)
    checked = sample[::3]
    measured = [rgb for n, rgb in enumerate(sample) if n % 3] or checked
    input_size_for = InputSizes(weights.card, arguments.input_size)
    print(f"Measuring {len(measured)} frames at {input_size_for(Size.of(sample[0]))}", flush=True)
    exact = list(map(segment_with(OpenVinoEngine(weights, "fp32"), input_size_for), checked))
    changes: list[float] = []

    def changes_few_pixels(segment: Segment) -> bool:
        pairs = zip(map(segment, checked), exact, strict=True)
        changes.append(100 * mean(float((mask != wanted).mean()) for mask, wanted in pairs))
        return changes[-1] <= arguments.max_changed

    ranges = calibrate(weights, measured, input_size_for, changes_few_pixels)
    if not ranges:
        found = f"at best {min(changes):.2f} % of the pixels change" if changes else "self-check"
        raise EngineError(
            f"these weights are not accurate in int8 ({found}); "
            "use more varied footage, raise --max-changed, or run them in fp32"
        )
    save_weights(weights.with_int8_ranges(ranges), arguments.out)
    print(f"{len(ranges)} convolutions run in int8")
    print(f"{changes[-1]:.2f} % of the pixels change class, on {len(checked)} frames")
    print(f"Wrote {arguments.out}")
    footage.check_all_was_read()
