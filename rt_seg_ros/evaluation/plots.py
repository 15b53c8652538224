"""The report's charts, as SVG."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

_POINTS_DRAWN = 600
_MARKERS = "os^D"  # the next one whenever the ten colours are used up
_LOGARITHMIC_FROM = 8  # the ratio of the greatest latency to the least
_CLEARANCE = 11  # around a number, in typographic points
_LONGEST_LABEL = 36


def accuracy_against_latency(
    runs: list[dict[str, Any]],
    score: str,
    accuracy: str,
    budget_ms: float | None,
    chosen: int | None,
) -> bytes:
    """A line per weights and engine, through its input sizes. Points carry their runs' numbers."""
    figure = Figure(figsize=(9, 4.6), constrained_layout=True)
    axes = _axes(figure, "Latency, 95th percentile, ms", f"{accuracy}, %")
    points = np.array([(run["latency_ms"]["p95"], run[score]) for run in runs])
    for position, (label, members) in enumerate(_series(runs)):
        style = {"color": f"C{position}", "marker": _MARKERS[position // 10 % len(_MARKERS)]}
        axes.plot(*points[members].T, linewidth=1, label=label, **style)
    if chosen is not None:
        axes.plot(*points[chosen], "o", color="black", fillstyle="none", ms=14, label="Chosen")
    if budget_ms:
        axes.axvline(budget_ms, color="#b3261e", linestyle="--", label=f"Budget, {budget_ms:g} ms")
    axes.margins(0.08, 0.12)
    if points[:, 0].min() > 0 and axes.dataLim.x1 > _LOGARITHMIC_FROM * axes.dataLim.x0:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
        axes.minorticks_off()
    else:
        axes.set_xlim(left=0)
    axes.grid(color="#e8ebf1")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.draw_without_rendering()  # settles where the points lie
    _number(axes, points)
    return _svg(figure)


def _series(runs: list[dict[str, Any]]) -> list[tuple[str, list[int]]]:
    """The runs that differ only in input size, from the smallest, under a label for the legend."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for index, run in enumerate(runs):
        key = (str(run["settings"].get(each)) for each in ("weights", "engine"))
        groups.setdefault(tuple(key), []).append(index)

    def label(members: list[int]) -> str:
        first = runs[members[0]]
        words = first["name"].split()
        common = [word for word in words if all(word in runs[n]["name"].split() for n in members)]
        text = f"{' '.join(common)[-_LONGEST_LABEL:]} ({first['settings'].get('engine', 'a node')})"
        return text.lstrip("_").replace("$", r"\$")  # or it would be hidden, or read as maths

    def width(index: int) -> int:
        return int((runs[index]["settings"].get("input_size") or "0").partition("x")[0])

    return [(label(members), sorted(members, key=width)) for members in groups.values()]


def _number(axes: Any, points: Any) -> None:
    """Each number goes to the nearest spot that is clear of all points and earlier numbers."""
    centres = axes.transData.transform(points) * 72 / axes.figure.dpi
    angles = np.radians([90, 45, 135, 270, 315, 225, 0, 180])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = np.concatenate([reach * _CLEARANCE * directions for reach in (1.1, 2, 3, 4)])
    taken = centres
    for number, (point, centre) in enumerate(zip(points, centres, strict=True), 1):
        room = np.linalg.norm((centre + offsets)[:, None] - taken, axis=2).min(1)
        offset = offsets[np.minimum(room, _CLEARANCE).argmax()]
        taken = np.vstack([taken, centre + offset])
        leader = {"arrowstyle": "-", "linewidth": 0.5, "color": "grey", "shrinkA": 0}
        axes.annotate(
            str(number),
            point,
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            arrowprops=leader,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3},
        )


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
    figure = Figure(figsize=(6, 2.8))
    figure.subplots_adjust(left=0.11, bottom=0.17, right=0.97, top=0.96)
    return figure, _axes(figure, across, up)


def _axes(figure: Figure, across: str, up: str) -> Any:
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(figure: Figure) -> bytes:
    buffer = BytesIO()
    with rc_context({"svg.fonttype": "none"}):  # the browser has more alphabets, and is faster
        figure.savefig(buffer, format="svg")
    return buffer.getvalue()
