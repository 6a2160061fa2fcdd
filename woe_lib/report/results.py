"""Reads one audit's headline results from the store's views, for every renderer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import duckdb

from woe_lib.checks.answers import most_important_first, question_of
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import CODES, PROHIBITED
from woe_lib.checks.verdict import is_result
from woe_lib.errors import InputError
from woe_lib.report.cells import ResultCell, severity, variation_tested
from woe_lib.report.queries import Queries
from woe_lib.store.gate import Gate, covering, gate_of
from woe_lib.store.history import completed_audits
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import Signoff
from woe_lib.store.quotes import Quotes
from woe_lib.store.schemas import read_table
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import connect_audit


@dataclass(frozen=True)
class Results(StoredAudit):
    """A stored audit with its result `cells`, which are ordered hypothesis by hypothesis."""

    cells: list[ResultCell]

    @cached_property
    def problems(self) -> list[Finding]:
        """Failures and warnings, worst first. Those that count come before those that do not."""
        by_reach = sorted((f for f in self.findings if f.is_problem), key=self._standing)
        return most_important_first(by_reach)

    @property
    def untested(self) -> list[str]:
        """The hypotheses that count, but applied to no row of any explainer."""
        tested = {cell.hypothesis for cell in self.cells if cell.row_count}
        counted = dict.fromkeys(cell.hypothesis for cell in self.cells if cell.gate)
        return [name for name in counted if name not in tested]

    @property
    def cells_worst_first(self) -> list[ResultCell]:
        """The result cells, worst first. Those that tested no row come last.

        One whose runs gave a prohibited reason leads even if it passes, so that no cut hides it.
        """
        return sorted(
            self.cells, key=lambda c: (not c.prohibited, not c.row_count, severity(c), c.standing)
        )

    def cell_of(self, finding: Finding) -> ResultCell | None:
        """Returns the result that a finding states, or None for others, such as a weak region."""
        if not is_result(finding):
            return None
        return self._by_key[finding.explainer, finding.hypothesis]

    def cause_of(self, finding: Finding) -> Finding | None:
        """Returns the failure that this one follows from, if any.

        A change in the reasons follows from a fault in the data. Faulty letters follow from a
        prohibited reason, if each of them states one.
        """
        if finding.status != "fail":
            return None
        failed = [each for each in self.problems if each.gate and each.status == "fail"]
        if question_of(finding) == "steady":
            return next((each for each in failed if question_of(each) == "data"), None)
        alike = [
            f for f in failed if f.code == PROHIBITED and f.people and f.people == finding.people
        ]
        file = self.folder.table("wrong_reasons")
        if finding.code != CODES["columns"] or not alike or not file.exists():
            return None
        faults = read_table(file, ["row_id", "fault"]).to_pandas()
        stating = faults["row_id"][faults["fault"] == "prohibited"]
        return (
            alike[0] if stating.nunique() == faults["row_id"].nunique() == finding.people else None
        )

    def without_people(self) -> Self:
        """Returns the same results, with findings that quote nobody."""
        quotes, own = Quotes(ids=set(self.row_ids)), replace(self)
        vars(own)["findings"] = [
            replace(
                finding,
                message=quotes.without(finding.message),
                next_step=quotes.without(finding.next_step),
            )
            for finding in self.findings
        ]
        # An exception is held to the findings as they were signed.
        vars(own)["gate"] = self.gate
        return own

    def exception(self, finding: Finding) -> Signoff | None:
        """Returns the exception that covers a failure or a warning today, or None."""
        return covering(self, finding) if finding.is_problem else None

    @cached_property
    def gate(self) -> Gate:
        """What keeps the gate shut for this audit today, and what exceptions let through."""
        return gate_of(self)

    def worst_problems(self, most: int) -> list[Finding]:
        """Returns up to `most` problems, and only those that count if any does.

        Within one severity, distinct faults come before repeats of a fault. One that follows from
        another is left out.
        """
        problems = [finding for finding in self.problems if finding.gate] or self.problems
        problems = [finding for finding in problems if not self.cause_of(finding)]
        firsts = {(f.code, f.hypothesis): f for f in reversed(problems)}
        ranked = sorted(problems, key=lambda f: (severity(f), firsts[f.code, f.hypothesis] != f))
        return ranked[:most]

    def worst_cells(self, most: int) -> list[ResultCell]:
        """Returns the `most` worst cells, in their usual order."""
        kept = {cell.key for cell in self.cells_worst_first[:most]}
        return [cell for cell in self.cells if cell.key in kept]

    @cached_property
    def _by_key(self) -> dict[object, ResultCell]:
        return {cell.key: cell for cell in self.cells}

    def _standing(self, finding: Finding) -> float:
        return cell.standing if (cell := self.cell_of(finding)) else 1


def load_results(store: Store, audit_id: str | None = None) -> Results:
    """Returns the results of a completed audit, by default the one that started last."""
    folder = completed_folder(store, audit_id)
    with connect_audit(store, folder) as views:
        return read_results(views, store, folder)


def completed_folder(store: Store, audit_id: str | None) -> AuditFolder:
    """Returns an audit's folder, by default the latest. Raises InputError unless it completed."""
    folder = store.folder(_latest(store) if audit_id is None else audit_id)
    if not folder.completed:
        raise InputError(
            f"audit {audit_id} has not finished, so it has no results. See why with: "
            'woe sql "select audit_id, status, error from audits"'
        )
    return folder


def read_results(views: duckdb.DuckDBPyConnection, store: Store, folder: AuditFolder) -> Results:
    """Reads an audit's results, from `views` that show that audit alone."""
    spec = StoredAudit(store, folder).spec
    cells = [
        ResultCell(**line, source=variation_tested(spec, line["explainer"], line["hypothesis"]))
        for line in Queries(views).lines("cells")
    ]
    return Results(store, folder, cells)


def _latest(store: Store) -> str:
    if audits := completed_audits(store):
        return max(audits, key=lambda audit: audit.started_at).audit_id
    raise InputError(
        f"the store {store.root} has no completed audit. Run `woe audit SPEC` or `woe demo`, "
        "or give another --store."
    )
