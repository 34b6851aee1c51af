"""The round-trip crossover and the speed-ups over the peers, drawn with Matplotlib."""

import math
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from .results import (
    PARTIAL_PEERS,
    TWIN,
    Case,
    Run,
    first_win,
    has_round_trips,
    number_text,
    settings_text,
    unique,
    varying_key,
)

# Colours that stay apart for colour-blind readers.
BLUE, SKY, ORANGE, GREEN, GREY = "#0072B2", "#56B4E9", "#D55E00", "#009E73", "#444444"
WAY_STYLES = {
    "pageable": ("round trip, pageable", ORANGE, "o"),
    "pinned": ("round trip, pinned", GREEN, "s"),
    "resident": ("data on the device", BLUE, "^"),
}
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E5E5E5",
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": "clprim",  # The same results give the same file.
}
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}")
PANEL_COLUMNS = 3


def draw_crossover(axes: Axes, cases: list[Case]) -> None:
    key = varying_key(cases)
    kernels = cases[0].kernel_sets[0]
    sizes = [case.product(key) for case in cases]
    axes.plot(sizes, [case.peers[TWIN]["median_us"] for case in cases], "--", color=GREY, label="CPU, plain C++")
    for way, (label, colour, marker) in WAY_STYLES.items():
        axes.plot(sizes, [case.time(kernels, way) for case in cases], color=colour, marker=marker, ms=4, label=label)
    for index, (way, (_, colour, _)) in enumerate(WAY_STYLES.items()):
        if winner := first_win(cases, kernels, way):
            axes.plot(winner.product(key), winner.time(kernels, way), "o", ms=15 - 3 * index, mfc="none", mec=colour)

    fixed = {name: value for name, value in cases[0].settings.items() if name != key}
    axes.set_title(f"{cases[0].title}\n{settings_text(fixed) or 'u32'}", fontsize=9)
    axes.set(xscale="log", yscale="log", xlabel=key, ylabel="microseconds a call")
    axes.set_xticks(sizes, [number_text(str(size)) for size in sizes], rotation=40)
    axes.yaxis.set_major_formatter(PLAIN_NUMBERS)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid()


def crossover_chart(run: Run) -> Figure | None:
    groups = [cases for cases in run.groups() if has_round_trips(cases) and len(cases) > 1]
    if not groups:
        return None
    rows = math.ceil(len(groups) / PANEL_COLUMNS)
    figure = Figure(figsize=(10, 2.9 * rows + 0.6), layout="constrained")
    figure.suptitle(f"The CPU against OpenCL on {run.device['device']} (lower is better)")
    for position, cases in enumerate(groups, start=1):
        draw_crossover(figure.add_subplot(rows, PANEL_COLUMNS, position), cases)

    handles, labels = figure.axes[0].get_legend_handles_labels()
    ring = figure.axes[0].plot([], [], "o", ms=11, mfc="none", mec=GREY)
    labels.append("beats the CPU from here on")
    figure.legend(handles + ring, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    return figure


def rivals(case: Case) -> list[str]:
    """Every peer on the few CPU shapes, and only the fastest on the many GPU ones."""
    peers = sorted(set(case.peers) - PARTIAL_PEERS, key=lambda peer: case.peers[peer]["median_us"])
    return peers if case.suite == "cpu" else peers[:1]


def peers_chart(run: Run, suite: str) -> Figure | None:
    """A bar for each shape of the suite and each kernel set."""
    shown = [case for case in run.cases if case.suite == suite and "epilogue" not in case.changes]
    pairs = [(case, peer) for case in shown for peer in rivals(case)]
    if not pairs:
        return None
    kernel_sets = pairs[0][0].kernel_sets[:2]
    height = 0.8 / len(kernel_sets)
    figure = Figure(figsize=(10, 1.2 + 0.13 * len(pairs) * (len(kernel_sets) + 0.2)), layout="constrained")
    figure.suptitle(f"Speed-up over the peers on {run.device['device']} (higher is better)")
    axes = figure.add_subplot()
    for index, (kernels, colour) in enumerate(zip(kernel_sets, (BLUE, SKY), strict=False)):
        ups = [case.speed_up(peer, kernels) for case, peer in pairs]
        places = [row - 0.4 + height * (index + 0.5) for row in range(len(pairs))]
        bars = axes.barh(places, [up - 1 for up in ups], height, left=1, color=colour, label=f"{kernels} kernels")
        axes.bar_label(bars, [f"{up:.2f}" for up in ups], padding=2, fontsize=7)

    labels = [f"{case.title} {settings_text(case.settings)}  vs {peer}" for case, peer in pairs]
    axes.set_yticks(range(len(pairs)), labels, fontsize=8)
    axes.set_ylim(len(pairs) - 0.5, -0.5)
    axes.set_xscale("log", base=2)
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter(PLAIN_NUMBERS)
    axes.axvline(1, color=GREY, linewidth=1)
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def draw(run: Run, folder: Path, extension: str) -> list[Path]:
    """Writes the charts that the run has results for, named after the type of its device and after its suites."""
    written = []
    folder.mkdir(parents=True, exist_ok=True)
    with mpl.rc_context(STYLE):
        charts = {f"round_trip_{run.device['device_type']}": crossover_chart(run)}
        for suite in unique(case.suite for case in run.cases if case.suite != "round_trip"):
            charts[f"peers_{suite}"] = peers_chart(run, suite)
        for name, figure in charts.items():
            if figure:
                written.append(folder / f"{name}.{extension}")
                figure.savefig(written[-1], dpi=100, metadata={"Date": None})
    return written
