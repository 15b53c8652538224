"""Train or fine-tune by a recipe. Run it again to resume."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a name such as fine_tune")
    parser.add_argument("--data", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--model", help="in place of the recipe's")
    parser.add_argument(
        "--weights", metavar="FILE|NAME", help="to fine-tune, in place of the recipe's start"
    )
    parser.add_argument("--steps", type=int, metavar="N", help="in place of the recipe's")
    add_resources(parser)


def add_resources(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help=options.DEVICES)
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: every core")
    parser.add_argument(
        "--cache",
        type=options.path,
        metavar="DIR",
        help="of the teacher; default: in --out",
    )


@contextmanager
def saying_how_to_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The same command resumes this run.", file=sys.stderr)
        raise


def run(arguments: Namespace) -> None:
    from rt_seg_ros.engines.devices import choose_device
    from rt_seg_ros.segmenter import limit_threads
    from rt_seg_ros.training.recipe import read_recipe
    from rt_seg_ros.training.run import train
    from rt_seg_ros.training.teaching.cache import Cache

    limit_threads(arguments.threads)
    changes = {"model": arguments.model} if arguments.model else {}
    changes |= {"weights": arguments.weights, "backbone": ""} if arguments.weights else {}
    changes |= {} if arguments.steps is None else {"steps": arguments.steps}
    recipe = read_recipe(arguments.recipe, changes)
    cache = Cache(arguments.cache or arguments.out / "cache")
    with saying_how_to_resume():
        train(recipe, arguments.data, arguments.out, choose_device(arguments.device), cache)
