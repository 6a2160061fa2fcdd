"""Finds a person's decisions in every audit, from what the store kept. No model is run."""

import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from woe_lib.audit.data import Data, WholeTable
from woe_lib.checks.scores import ProductionScore
from woe_lib.data.conditions import of_prediction
from woe_lib.errors import InputError
from woe_lib.hypotheses.codes import Codebook, ReasonCode, Vocabulary
from woe_lib.hypotheses.groups import group_features
from woe_lib.hypotheses.letters import Letters, letter_cells
from woe_lib.spec.hypotheses import ColumnsReference
from woe_lib.store.history import attempts
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.manifests import faults
from woe_lib.store.records import AuditRecord
from woe_lib.store.schemas import Line, lines_of, read_table
from woe_lib.store.stored_audit import StoredAudit

MOST_LISTED = 36
_FAULTS = {
    "prohibited": "The letter states a prohibited reason",
    "blank": "No reason was given, though one was due",
    "unknown": "The letter states something that is no known reason",
    "value_missing": "The letter calls a value low or high that this person does not have",
    "wrong_direction": "The letter says of a value what is not true of it",
    "not_adverse": "The letter states a reason that did not count against this person",
    "main_reason_missing": "The letter leaves out the main reason",
    "differs": "The letter differs from the model's reasons",
}


@dataclass(frozen=True)
class Stated:
    """One reason of a letter: its `text` as written, and its line of `data.reasons`, if any."""

    text: str
    code: str | None = None
    wording: str | None = None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What production did about one person, as one audit's table has it.

    outcome: the decision in words, or None if the table does not show it.
    logged_cutoff: the cut-off on the scale of the logged score.
    in_population: whether the row meets `data.where`.
    letter: its reasons in order, or None if the audit read no letters.
    faults: its lines of the view `wrong_reasons`, the gravest first.
    """

    audit_id: str
    name: str
    as_of: date
    row_id: str
    outcome: str | None = None
    logged_score: str | None = None
    cutoff: float | None = None
    logged_cutoff: float | None = None
    in_population: bool = True
    letter: list[Stated] | None = None
    faults: list[Line] = field(default_factory=list)
    should_be_told: list[str] | None = None

    @property
    def faults_in_words(self) -> list[str]:
        """A sentence for each fault of the letter. A reason is named only for its gravest."""
        wordings = {each.text: each.wording for each in self.letter or ()}
        said: dict[str, str] = {}
        for each in self.faults:
            reason, wording = each["reason"], wordings.get(each["reason"])
            meaning = f" ({wording})" if wording and wording not in reason else ""
            ending = f': "{reason}"{meaning}.' if reason else "."
            said.setdefault(reason or each["fault"], _FAULTS[each["fault"]] + ending)
        return [*said.values()]


@dataclass(frozen=True)
class Matches:
    """The audits that have an id, newest first and with its spelling, and those `unreadable`."""

    found: list[tuple[AuditRecord, str]]
    searched: int
    unreadable: list[AuditRecord]


def search(store: Store, row_id: str) -> Matches:
    """Looks for an id, in any letter case, in the table of every completed audit."""
    audits = attempts(store)[::-1]
    unreadable = [audit for audit in audits if audit.status == "damaged"]
    wanted, found, searched = pc.utf8_lower(pa.scalar(row_id)), [], 0
    spellings: dict[Path, list[str]] = {}
    for audit in (each for each in audits if each.status == "completed"):
        folder = store.located(audit.audit_id)
        try:
            file = _ids_file(store, folder, folder.table("parts").stat().st_ctime_ns)
            if file not in spellings:
                ids = _ids(file)
                spellings[file] = ids.filter(pc.equal(pc.utf8_lower(ids), wanted)).to_pylist()
        except (InputError, OSError, pa.ArrowException):
            unreadable.append(audit)
            continue
        found += [(audit, each) for each in spellings[file]]
        searched += 1
    return Matches(found, searched, unreadable)


@lru_cache(10_000)
def _ids_file(store: Store, folder: AuditFolder, _changed_at: int) -> Path:
    """Returns the file with every id that an audit kept. Only an erasure moves it."""
    kept = StoredAudit(store, folder).table_folder
    return Data(kept).file(WholeTable.PREFIX + "ids") if kept else folder.table("audited_rows")


def _ids(file: Path) -> Any:
    if file.suffix == ".parquet":
        return read_table(file, ["row_id"])[0]
    with file.open("rb") as opened:
        return feather.read_table(opened, ["row_id"], use_threads=False)[0]


def read_decision(audit: StoredAudit, row_id: str) -> Decision:
    """Returns the decision on a row, sampled or not. What the audit did not keep is left out."""
    record, spec, frames = audit.record, audit.spec, _frames(audit, row_id)
    wrong = []
    if (file := audit.folder.table("wrong_reasons")).exists():
        columns = ["fault", "reason", "told", "should_be_told"]
        wrong = lines_of([file], columns, row_id=row_id).to_pylist()
    score = frames["scores"].iloc[0, 0] if "scores" in frames else None
    logged = None if pd.isna(score) else str(score)
    letter = _letter(audit, frames["cells"]) if "cells" in frames else None
    cutoff, outcome = _against_cutoff(audit, logged)
    if outcome is None and letter is not None:
        outcome = "Reasons were issued" if letter else "No reasons were issued"
    return Decision(
        audit_id=audit.id,
        name=record.name,
        as_of=record.as_of,
        row_id=row_id,
        outcome=outcome,
        logged_score=logged,
        cutoff=spec.cutoff,
        logged_cutoff=cutoff,
        in_population=bool(frames["ids"].iloc[0].get("meets", True)) if frames else True,
        letter=letter,
        faults=sorted(wrong, key=lambda line: [*_FAULTS].index(line["fault"])),
        should_be_told=next((e["should_be_told"] for e in wrong if e["should_be_told"]), None),
    )


def worded(audit: StoredAudit, reasons: list[str], values: dict[str, str | None]) -> list[str]:
    """Returns each reason as its code and wording, or by its name where no code is sure to be true.

    Whether a value is low or high depends on medians that the store does not keep.
    """
    if not reasons or not audit.spec.data.reasons or audit.expired:
        return reasons
    summary = Data(audit.data_folder).summary()
    sure = [c for c in summary.codes if c.direction in (None, "missing") and c.feature in values]
    return Codebook(sure, summary.groups, {}).as_told([reasons], pd.DataFrame([values]))[0]


def _frames(audit: StoredAudit, row_id: str) -> dict[str, pd.DataFrame]:
    """Returns the row's line of `ids`, `cells` and `scores`, where the audit kept them."""
    if audit.expired or audit.folder.format == 1:
        return {}
    data = Data(audit.table_folder or audit.data_folder)
    prefix = WholeTable.PREFIX if audit.table_folder else ""
    files = {name: data.file(prefix + name) for name in ("ids", "cells", "scores")}
    files = {name: file for name, file in files.items() if name == "ids" or file.exists()}
    for fault in faults(data.folder, data.folder.name, [file.name for file in files.values()]):
        raise InputError(
            f"{fault.path} is missing or damaged. Restore it from a backup, or run the same audit "
            "again to rebuild it."
        )
    if (at := pc.index(_ids(files["ids"]), row_id).as_py()) < 0:
        return {}
    lines = {name: feather.read_table(file).slice(at, 1) for name, file in files.items()}
    return {name: line.to_pandas() for name, line in lines.items() if line.num_columns}


def _letter(audit: StoredAudit, cells: pd.DataFrame) -> list[Stated] | None:
    references = (each.reference for each in audit.spec.hypotheses.values())
    columns = [
        letter_cells(cells, each) for each in references if isinstance(each, ColumnsReference)
    ]
    if not columns:
        return None
    summary, joined = Data(audit.data_folder).summary(), pd.concat(columns, axis=1)
    vocabulary = Vocabulary(group_features(summary.features, summary.groups), summary.codes)
    told = Letters.read(joined.loc[:, ~joined.columns.duplicated()], vocabulary).told(0)
    return [_stated(text, vocabulary.spellings(text), summary.codes) for text in told]


def _stated(text: str, spellings: list[str], codes: list[ReasonCode]) -> Stated:
    meant = {(c.code, c.wording) for c in codes if {c.code, c.wording} & {*spellings}}
    return Stated(text, *meant.pop()) if len(meant) == 1 else Stated(text)


def _against_cutoff(audit: StoredAudit, logged: str | None) -> tuple[float | None, str | None]:
    """Returns the cut-off on the log's scale, and the decision that the logged score makes.

    Only a log that the model reproduces is known to be on that scale.
    """
    spec = audit.spec
    matches = any(f.code == ProductionScore.code and f.status == "pass" for f in audit.findings)
    if spec.cutoff is None or logged is None or not matches:
        return None, None
    ends = np.array([spec.cutoff, spec.cutoff + 1e-6 * (abs(spec.cutoff) or 1)])
    if spec.data.score_as:
        ends = of_prediction(spec.data.score_as, "data.score_as", ends)
    if not np.isfinite(ends).all():
        return None, None
    gap = float(pd.to_numeric(logged, errors="coerce")) - ends[0]
    # A score that the cut-off would round to could have been on either side of it.
    if not np.isfinite(gap) or abs(gap) <= 10.0 ** int(Decimal(logged).as_tuple().exponent) / 2:
        return float(ends[0]), None
    side = gap * (ends[1] - ends[0])
    # A class that is a number or a flag means nothing to a reader.
    named = not re.fullmatch(r"predicted|true|false|[-\d.]+", str(spec.output).lower())
    adverse = f'Decided as "{spec.output}"' if named else "Adverse"
    if side > 0:
        return float(ends[0]), f"{adverse}: past the cut-off"
    return float(ends[0]), f"Not {adverse[0].lower()}{adverse[1:]}: short of the cut-off"
