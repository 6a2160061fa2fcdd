"""Draws the paper's Figures 1 to 7 from our evidence. The captions are in sections.html."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from woe_lib.flows.paper.experiments import ground_truth, runs, stability, variance
from woe_lib.flows.paper.measures import finite, finite_mean
from woe_lib.flows.paper.plots import density, minus_share, plus_share, shares, sweep
from woe_lib.report.style import AMBER, BLUE, GREY, INK, MUTED, RED, SERIES

_REFERENCES = {"truth": (BLUE, "solid"), "model": (RED, "dashed")}


def passenger_map(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 1: Titanic's passengers on a PCA map, marked by their WoE."""
    first = evidence[evidence.split == 0]
    panels = drawing.subplots(1, 2, sharex=True, sharey=True)
    for axes, (explainer, rows) in zip(panels, first.groupby("explainer"), strict=True):
        for label, chosen, colour, marker in (
            ("+inf, always", rows.woe == np.inf, BLUE, "^"),
            ("finite, sometimes", np.isfinite(rows.woe), AMBER, "o"),
            ("-inf, never", rows.woe == -np.inf, RED, "v"),
        ):
            points = rows.pca_1[chosen], rows.pca_2[chosen]
            counted = f"{label} ({chosen.sum()})"
            axes.scatter(*points, s=30, color=colour, marker=marker, alpha=0.8, label=counted)
        axes.set(title=explainer, xlabel="First principal component")
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            ncols=3,
            columnspacing=0.8,
            handletextpad=0,
        )
    panels[0].set_ylabel("Second principal component")


def truth_and_model(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 2: WoE and agreement with both references, by noise and by kernel width."""
    panels = drawing.subplot_mosaic("abc;def", gridspec_kw={"hspace": 0.08})
    lime, shap = (evidence[evidence.explainer == name] for name in ("LIME", "SHAP"))
    widths = ground_truth.width_sweep(evidence)
    at = f"λ = {ground_truth.SWEPT_NOISE}"
    for panel, title, rows, along, column, measure in (
        ("a", "LIME: mean finite WoE", lime, "level", "woe", finite_mean),
        ("b", "LIME: rows at +inf or -inf", lime, "level", "woe", lambda w: np.isinf(w).mean()),
        ("c", f"LIME at {at}: mean finite WoE", widths, "width", "woe", finite_mean),
        ("d", "LIME: mean agreement", lime, "level", "agreement", pd.Series.mean),
        ("e", "SHAP: mean agreement", shap, "level", "agreement", pd.Series.mean),
        ("f", f"LIME at {at}: mean agreement", widths, "width", "agreement", pd.Series.mean),
    ):
        axes = panels[panel]
        for name, (colour, dashes) in _REFERENCES.items():
            own, label = rows[rows.hypothesis == name], f"Against the {name}"
            sweep(axes, own, along, column, measure, color=colour, linestyle=dashes, label=label)
        axes.set_title(f"({panel}) {title}")
        if along == "width":
            axes.set_xlabel("Kernel width factor (default 1)")
            axes.axvline(1, color=GREY, linestyle="dotted")
        else:
            axes.set(xlabel="Noise λ in the redundant columns", xlim=(-0.03, 1.03))
        if measure is not finite_mean:
            shares(axes)
    drawing.legend(*panels["a"].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def stability_densities(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 3: the density of each explainer's finite WoE, on each data set."""
    datasets = evidence.groupby("subject", sort=False)
    panels = drawing.subplots(1, len(datasets), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (dataset, rows) in zip(panels, datasets, strict=True):
        for explainer in stability.TABLE_1:
            woe = rows.woe[rows.explainer == explainer]
            density(axes, woe, label=f"{explainer} ({len(finite(woe))})")
        axes.set(title=dataset, xlabel="Finite WoE")
        axes.legend(loc="upper left", fontsize=8, handlelength=1.2)
    panels[0].set(ylabel="Density", ylim=(0, 1.35 * panels[0].get_ylim()[1]))


def sample_sweep(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 4: each model's WoE as LIME's samples grow."""
    measures = {
        "Mean finite WoE": finite_mean,
        "Rows at +inf": plus_share,
        "Rows at -inf": minus_share,
    }
    for axes, (title, measure) in zip(drawing.subplots(1, 3), measures.items(), strict=True):
        for (model, rows), colour in zip(variance.by_model(evidence), SERIES, strict=False):
            sweep(axes, rows, "samples", "woe", measure, color=colour, label=model)
        axes.set(title=title, xlabel="LIME samples", xscale="log", xticks=(100, 300, 1000, 5000))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        if measure is not finite_mean:
            shares(axes, None)
    axes.legend()


def synthetic_levels(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 5: a box plot of the synthetic explainer's finite WoE at each noise level."""
    levels = evidence[evidence.subject == variance.SYNTHETIC].groupby("level").woe
    axes = drawing.subplots()
    axes.boxplot(
        [finite(woe) for _, woe in levels],
        tick_labels=[
            f"{level:g}\n{len(finite(woe))} of {len(woe)} finite" for level, woe in levels
        ],
        medianprops={"color": BLUE, "linewidth": 2},
        flierprops={"markersize": 3, "markeredgecolor": MUTED},
    )
    axes.set(xlabel="Level: the noise has a standard deviation of 0.1 / level", ylabel="Finite WoE")


def run_densities(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 6: the density of finite WoE for each number of runs."""
    counts = evidence.groupby("level").woe
    colours = colormaps["viridis"](np.linspace(0.9, 0, len(counts)))
    axes = drawing.subplots()
    for (count, woe), colour in zip(counts, colours, strict=True):
        density(axes, woe, color=colour, label=f"{count:g} ({len(finite(woe))})")
    axes.set(xlabel="Finite WoE", ylabel="Density", ylim=(0, None))
    drawing.legend(title="Runs N (rows)", loc="outside right upper", fontsize=8)


def run_variation(drawing: Figure, evidence: pd.DataFrame) -> None:
    """Draws Figure 7: the density of the rows' coefficients of variation across run counts."""
    variation, axes = runs.variation(evidence), drawing.subplots()
    density(axes, variation, least=0)
    axes.plot(variation.to_numpy(), np.zeros(len(variation)), "|", color=INK, alpha=0.4)
    small = (variation <= runs.SMALL_VARIATION).sum()
    label = f"{runs.SMALL_VARIATION}: {small} of {len(variation)} rows are at or under it"
    axes.axvline(runs.SMALL_VARIATION, color=RED, linestyle="dotted", label=label)
    axes.set(xlabel="A row's coefficient of variation across N", ylabel="Density")
    drawing.legend(loc="outside upper right")


class Chart(NamedTuple):
    """A figure's title, its size in inches, and the function that draws it."""

    title: str
    size: tuple[float, float]
    draw: Callable[[Figure, pd.DataFrame], None]


FIGURES = {
    1: Chart("Titanic's passengers by their WoE for Sex and Pclass", (10, 3.9), passenger_map),
    2: Chart("WoE against the true features and the model's", (10, 5.9), truth_and_model),
    3: Chart("WoE of each explainer against its own mean", (10, 3.1), stability_densities),
    4: Chart("WoE as LIME's samples grow, on Diabetes", (10, 3.1), sample_sweep),
    5: Chart("WoE of a synthetic explainer as its noise falls", (6, 3.1), synthetic_levels),
    6: Chart("WoE by the number of runs, on Diabetes", (5, 3.3), run_densities),
    7: Chart("How much a row's WoE varies with the number of runs", (5, 3.3), run_variation),
}
