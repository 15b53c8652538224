"""report.html, metrics.json and the table for the terminal."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.evaluation import plots
from rt_seg_ros.evaluation.comparison import Comparison
from rt_seg_ros.images.files import encode_jpeg

FILES = ("report.html", "metrics.json")
_COUNTS = {
    "frames_unreadable": "unreadable frames",
    "frames_dropped": "frames without a mask",
    "masks_without_frame": "masks without a frame",
    "labels_without_frame": "labels without a frame",
}


def write_report(comparison: Comparison, folder: Path) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"svg": _svg_address, "jpeg": _jpeg_address, "figure": _figure}
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(
        **comparison.metrics,
        worst_frames=comparison.worst_frames,
        summary=summary_table(comparison.metrics),
        remarks=remarks(comparison.metrics),
        plots=plots,
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(page, "utf-8", errors="backslashreplace")
    (folder / "metrics.json").write_text(json.dumps(comparison.metrics) + "\n")


def summary_table(metrics: dict[str, Any]) -> list[list[str]]:
    """A header, then a row per run, without the columns that no run has a figure for."""
    rows = [
        {
            "Run": f"{number}. {run['name']}",
            "Frames": run["frames"],
            "Answered": run["frames_answered"],
            "Scored": run["frames_scored"] or None,
            "mIoU": run["miou"],
            "Real-time mIoU": run["miou_realtime"],
            "Pixel accuracy": run["pixel_accuracy"],
            "Flicker": run["flicker"],
            "Median ms": run["latency_ms"]["median"],
            "p95 ms": run["latency_ms"]["p95"],
            "p99 ms": run["latency_ms"]["p99"],
        }
        for number, run in enumerate(metrics["runs"], 1)
    ]
    columns = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    return [columns, *([_figure(row[key]) for key in columns] for row in rows)]


def remarks(metrics: dict[str, Any]) -> list[str]:
    """Whatever the scores leave out."""
    lines = list(metrics["damage"])
    counts = dict(_COUNTS)
    if metrics["input"]["labels"]:
        counts["frames_without_label"] = "frames without a label"
    else:
        lines.append("No labels were found, so accuracy is not scored (see --labels).")
    for number, run in enumerate(metrics["runs"], 1):
        found = [f"{text}: {run[key]}" for key, text in counts.items() if run.get(key)]
        rates = run.get("replay_hz")
        if rates and rates["reached"] < 0.95 * rates["wanted"]:
            found.append(f"the replay reached {rates['reached']:.1f} of {rates['wanted']:.1f} Hz")
        if _looks_like_starter_weights(run, metrics):
            found.append("if these masks are from starter weights, add --mask-set camvid_train_ids")
        if found:
            lines.append(f"Run {number}: {'; '.join(found)}.")
    return lines


def _looks_like_starter_weights(run: dict[str, Any], metrics: dict[str, Any]) -> bool:
    """Another node's masks that are scored in 19 classes, but never leave the eleven."""
    if run["settings"].get("mask_set") != "train_ids" or metrics["merged_classes"]:
        return False
    seen = {name for name, shares in run["timeline"]["class_shares"].items() if any(shares)}
    return bool(run["iou"]) and seen <= {each.name for each in CAMVID}


def _figure(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _svg_address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _jpeg_address(rgb: Rgb) -> str:
    data = encode_jpeg(rgb, quality=85)
    return f"data:image/jpeg;base64,{b64encode(data.tobytes()).decode()}"
