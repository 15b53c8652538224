"""The benchmark's results as tables, JSON and a plot."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rt_seg_ros.core.safe_files import replacing, write_file

BENCH_VERSION = 1  # later keys are only added
_LARGE_LAYER = 0.02  # of all operations
_STAGES = ("prepare", "network", "mask")

Rows = list[list[str]]


def race_table(contenders: list[dict[str, Any]]) -> Rows:
    header = ["Frame to mask, ms", "median", "p99", "at 30 Hz", "p99", *_STAGES]
    rows = [[*header, "frames/s", "start, s", "peak MiB", "as ours, %"]]
    for each in contenders:
        spreads = [
            each[key][at] for key in ("latency_ms", "paced_latency_ms") for at in ("median", "p99")
        ]
        stages = [each["stages_ms"][stage] for stage in _STAGES]
        figures = [*spreads, *stages, each["frames_per_second"], each["start_s"]]
        agreement = f"{each['agreement']:.1f}" if "agreement" in each else ""
        rows.append([each["name"], *map(_figure, figures), f"{each['peak_mib']:.0f}", agreement])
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
    strongest = min(others, key=lambda each: each["latency_ms"]["median"], default=None)
    if strongest:
        ratio = strongest["latency_ms"]["median"] / median
        ratios.append(f"The strongest rival is {strongest['name']}: {ratio:.2f} times our time")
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


def layers_table(layers: list[dict[str, Any]]) -> Rows:
    rows = [["Layer", "Kernel", "Output", "ms", "Billion operations", "Trillion a second"]]
    for each in layers:
        work = [each["operations"] / 1e9, _rate([each])] if each["operations"] else []
        figures = [*map(_figure, [each["ms"], *work]), "", ""][:3]
        rows.append([each["kind"], each["kernel"], each["output"], *figures])
    return rows


def layers_verdict(layers: list[dict[str, Any]]) -> str:
    """A large layer's best rate is as near the processor's limit as this library gets."""
    work, time = (sum(each[key] for each in layers) for key in ("operations", "ms"))
    large = min(_LARGE_LAYER, 1 / len(layers)) * work
    best = max(_rate([each]) for each in layers if each["operations"] >= large)
    others = sum(each["ms"] for each in layers if not each["operations"])
    return (
        f"The layers do {work / 1e9:.1f} billion operations in {time:.1f} ms, or "
        f"{_rate(layers):.2f} trillion a second. That is {_rate(layers) / best:.0%} of the fastest "
        f"large layer's {best:.2f}. Those that only move or mix values take {others / time:.0%}"
    )


def accuracy_table(runs: list[dict[str, Any]]) -> Rows:
    rows = [["Weights", "Input", "Engine", "mIoU", "Median, ms"]]
    for each in runs:
        size = each["input_size"] + " (default)" * each["is_default"]
        rows.append([each["name"], size, each["engine"], *map(_figure, (each["miou"], each["ms"]))])
    return rows


def ros_table(ros: dict[str, Any]) -> Rows:
    title = f"Publish to mask at {ros['rate_hz']:.1f} Hz, ms"
    rows = [[title, "median", "p99", "start, s", "peak MiB", "idle CPU, %"]]
    for each in ros["contenders"]:
        figures = [each["latency_ms"]["median"], each["latency_ms"]["p99"]]
        figures += [each.get(key) for key in ("start_s", "peak_mib", "idle_cpu_percent")]
        rows.append([each["name"], *("" if x is None else f"{x:.1f}" for x in figures)])
    return rows


def files(out: Path, *, accuracy: bool) -> tuple[Path, Path]:
    name = "accuracy" if accuracy else "bench"
    return out / f"{name}.json", out / f"{name}.png"


def write_results(results: dict[str, Any], out: Path) -> None:
    is_accuracy = "runs" in results
    data, picture = files(out, accuracy=is_accuracy)
    write_file(data, json.dumps({"format_version": BENCH_VERSION} | results, indent=2))
    with replacing(picture) as unfinished:
        (_plot_accuracy if is_accuracy else _plot_race)(results).savefig(unfinished, dpi=120)


def _rate(layers: list[dict[str, Any]]) -> float:
    """Trillions of operations a second. The counters give whole microseconds."""
    return sum(x["operations"] for x in layers) / 1e9 / max(sum(x["ms"] for x in layers), 1e-3)


def _figure(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def _plot_race(results: dict[str, Any]) -> Figure:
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


def _plot_accuracy(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(9, 4.8), constrained_layout=True)
    axes = figure.subplots()
    for number, (name, group) in enumerate(groupby(results["runs"], lambda run: run["name"])):
        runs, color = list(group), f"C{number}"
        times, scores = ([run[key] for run in runs] for key in ("ms", "miou"))
        axes.plot(times, scores, "o-", color=color, markerfacecolor="white", linewidth=1.2)
        for run in (each for each in runs if each["is_default"]):
            axes.plot(
                run["ms"], run["miou"], "o", color=color, label=f"{name}, {run['input_size']}"
            )
    axes.set(xscale="log", xlabel="Median time from frame to mask, ms", ylabel="mIoU, %")
    axes.set_title("{frames_from}, camera {camera_size}".format_map(results))
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    axes.minorticks_off()
    axes.grid(color="#e8ebf1")
    axes.spines[["top", "right"]].set_visible(False)
    title = "Filled: the default input size\nOpen: smaller and larger ones"
    axes.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
