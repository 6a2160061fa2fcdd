"""Draws the summary chart as a PNG. The report's bars, grids and tables are HTML templates."""

from woe_lib.report import style, words
from woe_lib.report.results import Results

MOST_BARS = 20


def main_chart_png(results: Results) -> bytes:
    """Returns a PNG of the rows by verdict and the mean agreement, for the worst results."""
    cells = results.worst_cells(MOST_BARS)
    places = range(len(cells))
    with style.figure(9, 1.5 + 0.42 * len(cells)) as drawing:
        rows, means = drawing.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        left = [0.0] * len(cells)
        for verdict, colour in style.VERDICTS.items():
            counts = [getattr(cell, verdict) for cell in cells]
            shares = [n / (cell.row_count or 1) for n, cell in zip(counts, cells, strict=True)]
            bars = rows.barh(places, shares, 0.62, left, color=colour, label=verdict)
            rows.bar_label(
                bars,
                [
                    (f"{n:,}" if s > 0.025 * len(f"{n:,}") else "")
                    for n, s in zip(counts, shares, strict=True)
                ],
                label_type="center",
                color="white" if colour in (style.BLUE, style.RED) else style.INK,
            )
            left = [start + share for start, share in zip(left, shares, strict=True)]
        names = [words.one_line(style.drawable(words.subject(cell)), 40) for cell in cells]
        labels = [f"{n}\n{words.status(cell)}" for n, cell in zip(names, cells, strict=True)]
        rows.set_yticks(places, labels, color=style.INK)
        rows.set(xlim=(0, 1), ylim=(len(cells) - 0.5, -0.5), title="Rows by verdict")
        rows.xaxis.set_major_formatter("{x:.0%}")

        for at, cell in enumerate(cells):
            if cell.agreement is not None:
                means.vlines(cell.min_agreement, at - 0.4, at + 0.4, style.MUTED, "dotted")
                means.plot([cell.agreement_low, cell.agreement_high], [at, at], color=style.INK)
                means.plot(cell.agreement, at, "o", color=style.INK)
        means.set(xlim=(-0.03, 1.03), title="Mean agreement", xlabel="Dotted: a row's target")
        means.tick_params(left=False)
        drawing.legend(loc="outside lower center", ncols=len(style.VERDICTS))
        if len(cells) < len(results.cells):
            drawing.suptitle(f"The worst {len(cells)} of {len(results.cells):,} results")
        return style.png(drawing)
