"""Train or fine-tune on CamVid, Cityscapes or your own images. Run it again to resume."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=options.path, metavar="CONFIG", help="a recipe in YAML")
    parser.add_argument("--data", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--model", help="in place of the recipe's")
    parser.add_argument(
        "--weights", metavar="FILE|NAME", help="to fine-tune, in place of the recipe's start"
    )
    parser.add_argument("--device", default="auto", help=options.DEVICES)


def run(arguments: Namespace) -> None:
    from rt_seg_ros.engines.devices import choose_device
    from rt_seg_ros.training.recipe import read_recipe
    from rt_seg_ros.training.run import train

    changes = {"model": arguments.model} if arguments.model else {}
    changes |= {"weights": arguments.weights, "backbone": ""} if arguments.weights else {}
    recipe = read_recipe(arguments.config, changes)
    train(recipe, arguments.data, arguments.out, choose_device(arguments.device))
