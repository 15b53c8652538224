"""Write a model as ONNX, for TensorRT and others, after checking it against the reference."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.safe_files import refuse_clashes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=options.path, metavar="FILE.onnx", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.onnx and FILE.yaml")
    parser.add_argument("--preprocess", action="store_true", help="take 1xHxWx3 uint8 RGB")
    parser.add_argument("--argmax", action="store_true", help="give 1xHxW int32 class ids")
    parser.add_argument(
        "--precision",
        choices=("fp32", "int8"),
        default="fp32",
        help="int8 uses the weights' own ranges, for a CPU; default: %(default)s",
    )
    options.add_network(parser)


def run(arguments: Namespace) -> None:
    from rt_seg_ros.deploy.onnx_export import export
    from rt_seg_ros.engines.onnx.writing import Layout
    from rt_seg_ros.weights.card import HubCard, OnnxWeights
    from rt_seg_ros.weights.input_sizes import InputSizes
    from rt_seg_ros.weights.loading import choose_weights

    out = arguments.out
    if out.suffix != ".onnx":
        raise SettingError(f"--out is {out}; give a name that ends in .onnx")
    files = [out, out.with_suffix(".yaml")]
    options.refuse_existing(*files, overwrite=arguments.overwrite)
    refuse_clashes(files, [arguments.weights] if arguments.weights else [])
    weights = choose_weights(arguments.model, arguments.weights)
    if isinstance(weights, OnnxWeights):
        raise SettingError(f"{arguments.weights} is ONNX already; use it as it is")
    ranges = weights.card.int8_ranges if arguments.precision == "int8" else {}
    if arguments.precision == "int8" and not ranges:
        remedy = (
            "export in fp32"
            if weights.card.measures_own_ranges or isinstance(weights.card, HubCard)
            else "`rt-seg calibrate` adds them"
        )
        raise SettingError(f"--precision is int8, but these weights carry no ranges; {remedy}")
    size = InputSizes(weights.card, arguments.input_size)(weights.card.scored_size)
    export(weights, Layout(size, arguments.preprocess, arguments.argmax, ranges), out)
    print(f"Wrote {out} for {size}, and {files[1].name} with its classes")
