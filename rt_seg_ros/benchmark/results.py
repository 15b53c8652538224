"""The benchmark's results as tables, JSON and a plot."""

import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from rt_seg_ros.core.safe_files import replacing, write_file

BENCH_VERSION = 1
FILES = ("bench.json", "bench.png")
_STAGES = ("prepare", "network", "mask")

Rows = list[list[str]]


def race_table(contenders: list[dict[str, Any]]) -> Rows:
    header = ["Frame to mask, ms", "median", "p99", "at 30 Hz", "p99", *_STAGES]
    rows = [[*header, "frames/s", "start, s", "peak MiB"]]
    for each in contenders:
        spreads = [
            each[key][at] for key in ("latency_ms", "paced_latency_ms") for at in ("median", "p99")
        ]
        stages = [each["stages_ms"][stage] for stage in _STAGES]
        figures = [*spreads, *stages, each["frames_per_second"], each["start_s"]]
        rows.append([each["name"], *(_figure(x) for x in figures), f"{each['peak_mib']:.0f}"])
    return rows


def verdicts(contenders: list[dict[str, Any]]) -> list[str]:
    ours, *others = contenders
    median = ours["latency_ms"]["median"]
    ratios = [
        f"{each['latency_ms']['median'] / median:.1f} times as fast as {each['name']}, "
        f"with {ours['frames_per_second'] / each['frames_per_second']:.1f} times the throughput"
        for each in others
    ]
    outside = 1 - ours["stages_ms"]["network"] / median
    return [*ratios, f"{outside:.1%} of our time is spent outside the network"]


def legend(contenders: list[dict[str, Any]]) -> list[str]:
    others = [f"  {each['name']} {each['does']}" for each in contenders[1:]]
    return ["The others run the same weights at the same input size:", *others] if others else []


def optimisations_table(variants: list[dict[str, Any]]) -> Rows:
    rows = [["GPU engine", "median, ms", "frames/s"]]
    for each in variants:
        figures = [each.get(key) for key in ("median_ms", "frames_per_second")]
        rows.append([each["name"], *("failed" if x is None else _figure(x) for x in figures)])
    return rows


def ros_table(ros: dict[str, Any]) -> Rows:
    title = f"Publish to mask at {ros['rate_hz']:.1f} Hz, ms"
    rows = [[title, "median", "p99", "start, s", "peak MiB", "idle CPU, %"]]
    for each in ros["contenders"]:
        figures = [each["latency_ms"]["median"], each["latency_ms"]["p99"]]
        figures += [each.get(key) for key in ("start_s", "peak_mib", "idle_cpu_percent")]
        rows.append([each["name"], *("" if x is None else f"{x:.1f}" for x in figures)])
    return rows


def write_results(results: dict[str, Any], out: Path) -> None:
    write_file(out / FILES[0], json.dumps({"format_version": BENCH_VERSION} | results, indent=2))
    with replacing(out / FILES[1]) as unfinished:
        _plot(results).savefig(unfinished, dpi=120)


def _figure(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def _plot(results: dict[str, Any]) -> Figure:
    contenders = results["contenders"][::-1]
    names, ends = [each["name"] for each in contenders], [0.0] * len(contenders)
    figure = Figure(figsize=(9, 1.3 + 0.45 * len(names)), constrained_layout=True)
    axes = figure.subplots()
    for stage in _STAGES:
        widths = [each["stages_ms"][stage] for each in contenders]
        bars = axes.barh(names, widths, left=ends, label=stage)
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    medians = [f"{_figure(each['latency_ms']['median'])} ms" for each in contenders]
    axes.bar_label(bars, medians, padding=4)
    title = "{model}, camera {camera_size}, input {input_size}".format_map(results)
    axes.set(title=title, xlabel="Median time from frame to mask, ms", xlim=(0, 1.15 * max(ends)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False, ncol=len(_STAGES))
    return figure
