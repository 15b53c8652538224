"""`rt-seg`. Verbs import what they need when they run, so that `--help` is instant."""

import argparse

from rt_seg_ros.cli import (
    bench,
    calibrate,
    demo,
    eval,
    export,
    models,
    pack,
    play,
    segment,
    soak,
    train,
)
from rt_seg_ros.core.process import run_program


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("rt-seg", description="Real-time semantic segmentation.")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for verb in (segment, play, demo, eval, pack, train, models, calibrate, export, bench, soak):
        name = verb.__name__.rpartition(".")[2]
        verb_parser = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        verb_parser.set_defaults(run=verb.run)
        verb.add_arguments(verb_parser)
    arguments = parser.parse_args(argv)
    return run_program(lambda: arguments.run(arguments))
