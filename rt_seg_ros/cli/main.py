"""`rt-seg`. Verbs import what they need when they run, so that `--help` is instant."""

import argparse
from importlib import import_module

from rt_seg_ros.core.process import run_program, terminating_as_interrupt

VERBS = (  # the modules beside this one, in the order of --help
    "segment",
    "play",
    "demo",
    "eval",
    "pack",
    "pick",
    "train",
    "adapt",
    "models",
    "calibrate",
    "tune",
    "export",
    "bench",
    "timing",
    "soak",
)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("rt-seg", description="Real-time semantic segmentation.")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for name in VERBS:
        verb = import_module(f"rt_seg_ros.cli.{name}")
        verb_parser = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        verb_parser.set_defaults(run=verb.run)
        verb.add_arguments(verb_parser)
    arguments = parser.parse_args(argv)
    with terminating_as_interrupt():
        return run_program(lambda: arguments.run(arguments))
