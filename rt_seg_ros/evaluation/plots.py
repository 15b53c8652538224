"""The report's charts, as SVG."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_POINTS_DRAWN = 600


def accuracy_against_latency(runs: list[dict[str, Any]]) -> bytes:
    figure, axes = _chart("Median latency, ms", "mIoU, %")
    for number, run in enumerate(runs, 1):
        point = run["latency_ms"]["median"], run["miou"]
        axes.scatter(*point, s=60)
        label = f"{number}. {run['name']}".replace("$", r"\$")  # or it would be read as maths
        axes.annotate(label, point, xytext=(8, 4), textcoords="offset points")
    axes.margins(0.25)
    axes.set_xlim(left=0)
    return _svg(figure)


def latency_over_time(timeline: dict[str, Any]) -> bytes:
    figure, axes = _chart("Time in the recording, s", "Latency, ms")
    starts = _bins(timeline)
    worst = np.maximum.reduceat(timeline["latency_ms"], starts)  # thinning must not hide a spike
    axes.plot(np.take(timeline["seconds"], starts), worst, marker=".", markersize=3)
    axes.set_ylim(0, 1.15 * max(worst.max(), 1))
    return _svg(figure)


def class_shares_over_time(timeline: dict[str, Any], colors: dict[str, Any]) -> bytes:
    figure, axes = _chart("Time in the recording, s", "Share of the frame, %")
    starts = _bins(timeline)
    shares = np.array(list(timeline["class_shares"].values()))[:, starts]
    palette = np.array(list(colors.values())) / 255
    axes.stackplot(np.take(timeline["seconds"], starts), shares, colors=palette.tolist())
    axes.margins(0)
    return _svg(figure)


def _bins(timeline: dict[str, Any]) -> Any:
    count = len(timeline["seconds"])
    return np.arange(0, count, -(-count // _POINTS_DRAWN))


def _chart(across: str, up: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(6, 2.8), constrained_layout=True)
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="svg")
    return buffer.getvalue()
