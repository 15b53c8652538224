"""Add int8 ranges to weights, from your own footage, so that a CPU runs them faster."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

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
    from rt_seg_ros.deploy.calibration import calibrate
    from rt_seg_ros.sources.footage import spread_sample
    from rt_seg_ros.sources.opening import open_footage
    from rt_seg_ros.weights.card import HubCard, OnnxWeights
    from rt_seg_ros.weights.input_sizes import InputSizes
    from rt_seg_ros.weights.loading import choose_weights
    from rt_seg_ros.weights.native import save_weights

    if arguments.out.suffix != ".safetensors":
        raise SettingError(f"--out is {arguments.out}; give a name that ends in .safetensors")
    options.refuse_existing(arguments.out, overwrite=arguments.overwrite)
    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    weights = choose_weights(arguments.model, arguments.weights)
    if isinstance(weights, OnnxWeights):
        raise SettingError("an ONNX file runs as it was written; quantise it with its own tools")
    if isinstance(weights.card, HubCard):
        raise SettingError("a model of transformers has no int8 form; run it in fp32 or bf16")
    if weights.card.measures_own_ranges:
        raise SettingError("dino needs no calibration, and runs in int8 as it is")
    weights = weights.without_training_heads()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work

    sample = spread_sample(footage, 48)
    input_size_for = InputSizes(weights.card, arguments.input_size)
    size = input_size_for(Size.of(sample[0]))
    if arguments.input_size:
        weights = replace(weights, card=replace(weights.card, scored_size=size))
    print(f"Measuring {len(sample)} frames at {size}", flush=True)
    ranges, changed = calibrate(
        weights,
        {"camera": sample},
        input_size_for=input_size_for,
        max_changed=arguments.max_changed,
    )
    if not ranges:
        raise EngineError(
            f"these weights are not accurate in int8: with most layers in float, "
            f"{changed['camera']:.2f} % of the pixels still change class; "
            "use more varied footage, raise --max-changed, or run them in fp32"
        )
    save_weights(weights.with_int8_ranges(ranges), arguments.out)
    print(f"{len(ranges)} convolutions run in int8")
    print(f"{changed['camera']:.2f} % of the pixels change class, on frames that were kept aside")
    print(f"Wrote {arguments.out}")
    footage.check_all_was_read()
