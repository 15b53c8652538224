"""A comparison as one self-contained page, and as a table and remarks for the terminal."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import OBSTACLE
from rt_seg_ros.evaluation import plots
from rt_seg_ros.evaluation.comparison import Comparison
from rt_seg_ros.images.jpeg import encode_jpeg

_COUNTS = {
    "frames_unreadable": "unreadable frames",
    "frames_blind": "frames without a usable picture, whose masks are all 255",
    "frames_dropped": "frames without a mask",
    "masks_without_frame": "masks without a frame",
    "labels_without_frame": "labels without a frame",
}


class Framing(NamedTuple):
    """The question that a report answers. The defaults are `eval`'s."""

    budget_ms: float | None
    title: str = "Segmentation report"
    score: str = "miou"  # the key of a run that is plotted
    accuracy: str = "mIoU"  # what to call it
    findings: Sequence[str] = ()
    chosen: int | None = None  # the index of a run
    has_timeline: bool = True  # or the frames are a sample, and only the chosen run is detailed
    omitted: Sequence[str] = ()  # columns of the table


def page(comparison: Comparison, framing: Framing) -> bytes:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"svg": _svg_address, "jpeg": _jpeg_address}
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    metrics = comparison.metrics()
    detailed = [
        n for n in range(len(comparison.runs)) if framing.has_timeline or n == framing.chosen
    ]
    text = template.render(
        **metrics,
        framing=framing,
        detailed=detailed,
        common_classes=comparison.common.classes,
        worst_frames=comparison.worst_frames,
        summary=summary_table(metrics, framing),
        box_table=box_table(metrics),
        remarks=remarks(metrics),
        plots=plots,
    )
    return text.encode(errors="backslashreplace")


def summary_table(metrics: dict[str, Any], framing: Framing) -> list[list[str]]:
    """A header, then a row per run, without the columns that no run has a figure for."""
    rows = [
        {
            "Run": f"{number}. {run['name']}",
            "Engine": run["settings"].get("engine"),
            "Input": run["settings"].get("input_size"),
            "Frames": run["frames"],
            "Answered": None if run["settings"]["mode"] == "offline" else run["frames_answered"],
            "Scored": run["frames_scored"] or None,
            framing.accuracy: run[framing.score],
            "Real-time mIoU": run["miou_realtime"],
            "Pixel accuracy": run["pixel_accuracy"],
            "Found": run["mean_found"],
            "Precise": run["mean_precise"],
            "Obstacles seen": run["obstacles_seen"],
            "Road kept": run["road_kept"],
            "Flicker": run["flicker"],
            "Median ms": run["latency_ms"]["median"],
            "p95 ms": run["latency_ms"]["p95"],
            "p99 ms": run["latency_ms"]["p99"],
        }
        for number, run in enumerate(metrics["runs"], 1)
    ]
    measured = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    columns = [key for key in measured if key not in framing.omitted]
    return [columns, *([_figure(row[key]) for key in columns] for row in rows)]


def box_table(metrics: dict[str, Any]) -> list[list[str]]:
    """A header, then a row per class that has boxes; or nothing."""
    runs = metrics["runs"]
    numbers = [f"{n}. " for n in range(1, len(runs) + 1)] if len(runs) > 1 else [""]
    header = ["Class", "Objects", *(n + key for n in numbers for key in ("Found", "Precise"))]
    rows = [
        [name, str(runs[0]["objects"].get(name, 0))]
        + [_figure(run[key].get(name)) for run in runs for key in ("found", "precise")]
        for name in runs[0]["precise"]
    ]
    return [header, *rows] if rows else []


def remarks(metrics: dict[str, Any]) -> list[str]:
    """Whatever the scores leave out."""
    lines, counts = list(metrics["damage"]), dict(_COUNTS)
    if metrics["input"]["labels"]:
        counts["frames_without_label"] = "frames without a label"
        lines += _remarks_on_classes(metrics)
    if metrics["input"]["all_boxed"] is not None:
        lines += _remarks_on_boxes(metrics)
    elif not metrics["input"]["labels"]:
        lines.append("No labels were found, so accuracy is not scored (see --labels).")
    runs_by_remark: dict[str, list[str]] = {}
    for number, run in enumerate(metrics["runs"], 1):
        found = [f"{text}: {run[key]}" for key, text in counts.items() if run.get(key)]
        rates = run.get("replay_hz")
        if rates and rates["reached"] < 0.95 * rates["wanted"]:
            found.append(f"the replay reached {rates['reached']:.1f} of {rates['wanted']:.1f} Hz")
        if found:
            runs_by_remark.setdefault("; ".join(found), []).append(str(number))
    for remark, numbers in runs_by_remark.items():
        is_all = len(numbers) == len(metrics["runs"]) > 1
        lines.append(f"{'Every run' if is_all else 'Run ' + ', '.join(numbers)}: {remark}.")
    return lines


def _remarks_on_classes(metrics: dict[str, Any]) -> list[str]:
    lines, first = [], metrics["runs"][0]
    if (left_out := metrics["classes_left_out"]) and left_out != [OBSTACLE.name]:
        shared = [name for name in metrics["classes"] if name not in left_out]
        lines.append(
            f"Scored on the classes that the labels and every model share: {', '.join(shared)}. "
            f"Left out: {', '.join(left_out)}."
        )
    rows = zip(metrics["classes"], first["confusion"], strict=True)
    labelled = [name for name, row in rows if any(row)]
    if OBSTACLE.name in metrics["classes"] and OBSTACLE.name not in labelled:
        lines.append("No obstacle is labelled, so a pixel called one is a miss for its own class.")
    elif left_out == [OBSTACLE.name]:
        lines.append("The class obstacle has no IoU, as a model lacks it.")
    if len(labelled) == 1:
        lines.append(
            f"Only {labelled[0]} is labelled, and 255 means unlabelled, so a model that sees "
            f"{labelled[0]} everywhere would score 100."
        )
    if any(row[-1] for row in first["confusion"]) and first["settings"].get("crop_bottom"):
        lines.append("Labelled pixels below the crop have no prediction, and count as misses.")
    return lines


def _remarks_on_boxes(metrics: dict[str, Any]) -> list[str]:
    lines = []
    if left_out := metrics["boxes_left_out"]:
        lines.append(f"Boxes of classes that a model lacks are left out: {', '.join(left_out)}.")
    if not metrics["input"]["all_boxed"]:
        lines.append(
            "An object without a box counts against Precise. If every object has one, put "
            "`all_boxed: true` into the set's classes.yaml."
        )
    return lines


def _figure(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _svg_address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _jpeg_address(rgb: Rgb) -> str:
    data = encode_jpeg(rgb, quality=85)
    return f"data:image/jpeg;base64,{b64encode(data).decode()}"
