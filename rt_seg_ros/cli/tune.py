"""Find the most accurate weights and input size within a latency budget, on this computer."""

import math
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rt_seg_ros.cli import options, scored_input
from rt_seg_ros.core.errors import RtSegError, SettingError
from rt_seg_ros.core.settings import ModelSettings

if TYPE_CHECKING:
    from rt_seg_ros.evaluation.footage_to_score import FootageToScore
    from rt_seg_ros.evaluation.tuning.trials import Trials

_SECONDS = 150  # for the search to end, which leaves time for the report within three minutes
_PASSED_ON = ("device", "precision", "engine", "threads", "crop_bottom", "bit_depth")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"{options.FOOTAGE} from your camera, or a labelled data set")
    add = parser.add_argument
    add(
        "--budget-ms",
        type=options.positive_number,
        metavar="MS",
        required=True,
        help="for the 95th percentile of the time from frame to mask",
    )
    add(
        "--out", type=options.path, metavar="FILE.yaml", required=True, help="the node's parameters"
    )
    add("--overwrite", action="store_true", help="replace that file, and FILE.html")
    options.add_camera(parser)
    scored_input.add_label_options(parser)

    add = parser.add_argument_group("candidates").add_argument
    add("--model", help="default: the one in each --weights, and stdc1 for the bundled ones")
    add(
        "--weights",
        type=options.path,
        action="append",
        metavar="FILE|NAME",
        help="to try beside bundled, fast and dino; repeat for several, the best first",
    )
    add("--no-bundled", action="store_true", help="try only --weights")
    add("--device", default="auto", help=options.DEVICES)
    add("--precision", default="auto", help="auto (default), fp32, fp16, int8")
    add("--engine", default="auto", help=options.ENGINES)
    add("--threads", type=int, default=0, metavar="N", help="default: every core")


@scored_input.logging_each_line_once()
def run(arguments: Namespace) -> None:
    deadline = time.monotonic() + _SECONDS
    from rt_seg_ros.core.safe_files import replacing
    from rt_seg_ros.evaluation import report

    out, page = arguments.out, _check_options(arguments)
    drive = scored_input.open_input(arguments, [out, page])
    with replacing(page) as new_page:  # first, so that an unwritable folder fails before the work
        trials, ranking = _search(arguments, drive, deadline)
        score, called = (
            ("miou_labelled", "mIoU") if drive.labels else ("pixel_accuracy", "Agreement")
        )
        best = trials.best(score)
        findings = [_verdict(trials, best, arguments.budget_ms), ranking]
        if trials.ran_out_of_time:
            findings.append("The time ran out before every promising size was tried.")
        if not trials.comparison.runs:
            raise RtSegError(findings[0])
        framing = report.Framing(
            arguments.budget_ms,
            "Tuning report",
            score,
            called,
            findings,
            best,
            has_timeline=False,
            omitted=("Input", "Scored", "Pixel accuracy", "Road kept", "Flicker", "p99 ms"),
        )
        new_page.write_bytes(report.page(trials.comparison, framing))
    metrics = trials.comparison.metrics()
    options.print_table(report.summary_table(metrics, framing), text_columns=2)
    print(*findings[1:], *report.remarks(metrics), f"Report: {page}", sep="\n")
    if best is None:
        raise RtSegError(f"{findings[0]} {out} was not written.")
    _write_parameters(arguments, trials.settings[best], metrics["runs"][best])
    print(findings[0], f"Use it with: params_file:={out.absolute()}", sep="\n")
    drive.footage.check_all_was_read()


def _check_options(arguments: Namespace) -> Path:
    """Returns the report's path. A search that found nothing may have left its own there."""
    if arguments.out.suffix.lower() not in (".yaml", ".yml"):
        raise SettingError(f"--out is {arguments.out}; name a parameter file, such as params.yaml")
    if arguments.no_bundled and not arguments.weights:
        raise SettingError("--no-bundled leaves nothing to try; add --weights")
    page = arguments.out.with_suffix(".html")
    is_ours = page.is_file() and b"<title>Tuning report" in page.read_bytes()[:1000]
    kept = [arguments.out] if is_ours else [arguments.out, page]
    options.refuse_existing(*kept, overwrite=arguments.overwrite)
    return page


def _search(arguments: Namespace, drive: "FootageToScore", deadline: float) -> tuple["Trials", str]:
    """With a sentence on what ranks the trials."""
    from rt_seg_ros.core.label_sets import LabelSet
    from rt_seg_ros.evaluation.comparison import Comparison
    from rt_seg_ros.evaluation.tuning.candidates import find_candidates
    from rt_seg_ros.evaluation.tuning.sample import Sample, sample_of, usual_size
    from rt_seg_ros.evaluation.tuning.stand_in import stand_in_labels
    from rt_seg_ros.evaluation.tuning.trials import Trials
    from rt_seg_ros.segmenter import limit_threads

    limit_threads(arguments.threads)
    crop = arguments.crop_bottom
    sample = sample_of(drive, crop)
    common = options.model_settings(Namespace(**vars(arguments), input_size=None))
    candidates = find_candidates(
        common,
        arguments.weights or [],
        usual_size(sample, crop),
        with_bundled=not arguments.no_bundled,
    )
    mask_sets = [LabelSet.of(each.card.classes) for each in candidates]
    ranking = f"Ranked by mIoU over the classes that are labelled in {sample.count} frames."
    if not drive.labels:
        labels = stand_in_labels(sample.frames, candidates[0], crop)
        candidates = [each.up_to_default() for each in candidates]
        sample = Sample(list(filter(labels.has, sample.frames)), drive.footage)
        drive = replace(
            drive, labels=labels, declared_label_set=replace(mask_sets[0], name="a model's masks")
        )
        ranking = (
            f"There are no labelled masks, so a stand-in ranks the runs: the share of pixels in "
            f"{sample.count} frames on which they agree with {labels.origin}. "
            "It is not their accuracy."
        )
    comparison = Comparison(replace(drive, footage=sample), mask_sets, arguments.label_set)
    trials = Trials(comparison, sample, arguments.budget_ms, crop)
    trials.run(candidates, deadline)
    return trials, ranking


def _verdict(trials: "Trials", best: int | None, budget_ms: float) -> str:
    if best is None:
        milliseconds, name = trials.fastest
        return (
            f"Nothing fits {budget_ms:g} ms: the fastest, {name}, takes {milliseconds:.1f} ms at "
            "the 95th percentile. Raise --budget-ms, or use more threads or a GPU."
        )
    run = trials.comparison.metrics()["runs"][best]
    return (
        f"The best within {budget_ms:g} ms is {run['name']} on {run['settings']['engine']}, "
        f"with {run['latency_ms']['p95']:.1f} ms at the 95th percentile."
    )


def _write_parameters(arguments: Namespace, chosen: ModelSettings, run: dict[str, Any]) -> None:
    import yaml

    from rt_seg_ros.core.safe_files import write_file
    from rt_seg_ros.models.registry import MODELS
    from rt_seg_ros.weights.bundled_files import is_bundled

    assert chosen.weights
    is_file = chosen.weights.is_file() and not is_bundled(chosen.weights)
    model = run["settings"]["model"]
    parameters = {
        "model": model if model in MODELS else "",
        "weights": str(chosen.weights.absolute() if is_file else chosen.weights),
        "input_size": str(chosen.input_size),
        **{name: getattr(arguments, name) for name in _PASSED_ON},
    }
    heading = (
        f"# From rt-seg tune, for a budget of {arguments.budget_ms:g} ms. The 95th percentile was "
        f"{run['latency_ms']['p95']:.1f} ms on {run['settings']['engine']}.\n"
    )
    document = {"/**": {"ros__parameters": parameters}}
    write_file(
        arguments.out,
        heading + yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=math.inf),
    )
