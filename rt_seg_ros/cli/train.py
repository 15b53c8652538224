"""Train a network on CamVid or Cityscapes. Run it again to resume."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=options.path, metavar="CONFIG", help="a recipe in YAML")
    parser.add_argument("--data", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--device", default="auto", help=options.DEVICES)


def run(arguments: Namespace) -> None:
    from rt_seg_ros.engines.devices import choose_device
    from rt_seg_ros.training.recipe import read_recipe
    from rt_seg_ros.training.run import train

    recipe = read_recipe(arguments.config)
    train(recipe, arguments.data, arguments.out, choose_device(arguments.device))
