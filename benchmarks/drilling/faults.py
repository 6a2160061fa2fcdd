"""The faults that the drill plants, one at a time."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import woe_lib
from drilling.lender import LETTER, Lender, Outcome
from drilling.recipes import FEW_ROWS, fit

LETTERS = 20


def other_scores(lender: Lender) -> Outcome:
    """Production ran the same recipe, fitted on half of the rows."""
    other = copy.copy(lender)
    other.model = fit(lender.kind, lender.training[::2], lender.target[::2])
    return lender.audit(
        lender.month.assign(score=other.score(lender.applicants)), "production_score"
    )


def dead_feed(lender: Lender) -> Outcome:
    """The strongest number arrives as its median in every row."""
    name = lender.strongest[0]
    rows = lender.applicants.assign(**{name: lender.training[name].median()})
    return lender.audit(lender.scored(rows), "constant_column")


def changed_unit(lender: Lender) -> Outcome:
    """The strongest number arrives twelve times as large, as if by the year for by the month."""
    name = lender.strongest[0]
    rows = lender.applicants.assign(**{name: lender.applicants[name] * 12})
    return lender.audit(lender.scored(rows), "changed_unit")


def swapped_columns(lender: Lender) -> Outcome:
    """The two strongest numbers arrive under each other's names."""
    first, second = lender.strongest[:2]
    rows = lender.applicants
    return lender.audit(
        lender.scored(rows.assign(**{first: rows[second], second: rows[first]})), "swapped_columns"
    )


def overfitted(lender: Lender) -> Outcome:
    """A new model, whose scores and letters are its own."""
    other = copy.copy(lender)
    if lender.kind in ("linear", "scorecard"):
        other.training, other.target = lender.training[:FEW_ROWS], lender.target[:FEW_ROWS]
    other.use(fit(lender.kind, other.training, other.target, overfit=True))
    return other.audit(other.scored(lender.applicants), "robustness", new_model=True)


def too_few_samples(lender: Lender) -> Outcome:
    """Production explains with LIME at 50 samples, and its letters were not kept."""
    month = lender.month.drop(columns=LETTER)
    return lender.audit(month, "stability", "--method=lime", new_model=True)


def faulty_letters(fault: str, lender: Lender) -> Outcome:
    """Twenty letters get the fault. It is right only if exactly those are listed, and for that."""
    month, name = lender.month.copy(), lender.strongest[0]
    full = month.index[month["reason_4"].notna()]
    if fault == "value_missing":
        rows = lender.applicants.astype({name: float})
        lacking = lender.scored(rows.assign(**{name: np.nan}))
        full = lacking.index[lacking["reason_4"].notna()][:LETTERS]
        month = lender.scored(rows.assign(**{name: rows[name].mask(rows.index.isin(full))}))
    more = "R-" + lender.reasoner(month.loc[full, lender.training.columns]).drop(columns="margin")
    median = lender.training[name][lender.score(lender.training) <= lender.cutoff].median()
    if fault == "wrong_direction":
        full = full[(month.loc[full, name] - median).abs() > 0]
    elif fault in ("main_reason_missing", "differs"):
        full = full[more["reason_5"].notna()]
    chosen = full[:LETTERS]
    if fault == "blank":
        month.loc[chosen, LETTER] = None
    elif fault == "main_reason_missing":
        month.loc[chosen, "reason_1"] = more.loc[chosen, "reason_5"]
    else:
        month.loc[chosen, "reason_4"] = {
            "prohibited": lambda: "R-protected",
            "unknown": lambda: "R99",
            "value_missing": lambda: "LOW",
            "wrong_direction": lambda: np.where(month.loc[chosen, name] > median, "LOW", "HIGH"),
            "not_adverse": lambda: _most_favourable(lender, month.loc[chosen]),
            "differs": lambda: more.loc[chosen, "reason_5"],
        }[fault]()
    found = lender.audit(month, "prohibited_reasons" if fault == "prohibited" else "issued_reasons")
    with woe_lib.connect(lender.folder / "woe-store") as views:
        listed = views.sql("from wrong_reasons semi join latest_audits using (audit_id)").df()
    planted = set(month.loc[chosen, "application_id"])
    exact = set(listed["row_id"]) == set(listed["row_id"][listed["fault"] == fault]) == planted
    return found._replace(right=found.right and exact)


def _most_favourable(lender: Lender, rows: pd.DataFrame) -> list[str]:
    values, _ = lender.reasoner.attributions(rows[lender.training.columns])
    return [f"R-{name}" for name in lender.training.columns[values.argmin(axis=1)]]


_OF_LETTERS = (
    "prohibited blank unknown value_missing wrong_direction not_adverse main_reason_missing differs"
)
FAULTS: dict[str, Callable[[Lender], Outcome]] = {
    "another model's scores": other_scores,
    "dead feed": dead_feed,
    "changed unit": changed_unit,
    "swapped columns": swapped_columns,
    "overfitted": overfitted,
    "too few samples": too_few_samples,
    **{f"letters: {fault}": partial(faulty_letters, fault) for fault in _OF_LETTERS.split()},
}
