"""One audit's headline results, read from the store's views for every renderer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import duckdb

from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table
from woe_lib.store.views import connect_to

Line = dict[str, Any]

_CELLS = """
    with counted as (
        select
            explainer,
            hypothesis,
            count(*) filter (isfinite(woe)) as finite,
            median(woe) filter (isfinite(woe)) as median_woe,
            bool_and(deterministic) as deterministic
        from evidence
        group by all
    )

    select * exclude (audit_id)
    from (select *, row_number() over () as position from verdicts)
    join counted using (explainer, hypothesis)
    order by min(position) over (partition by hypothesis), position
"""


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One explainer against one hypothesis: a line of `verdicts`, and more on its rows."""

    position: int
    explainer: str
    hypothesis: str
    statement: str
    match: str
    gate: bool
    min_agreement: float
    tolerance: float
    confidence: float
    status: str
    row_count: int
    supported: int
    undecided: int
    contradicted: int
    degenerate: int
    not_applicable: int
    plus_infinite: int
    minus_infinite: int
    finite: int
    median_woe: float | None
    deterministic: bool
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    short_low: float | None
    short_high: float | None

    @property
    def key(self) -> tuple[str, str]:
        return self.explainer, self.hypothesis

    @property
    def standing(self) -> float:
        """Orders results of one status, lowest first. One prohibited reason is as bad as any."""
        if self.match == "excludes" and self.contradicted:
            return 0
        return self.supported / (self.row_count or 1)


@dataclass(frozen=True)
class Results:
    """`audit` and `explainers` are lines of those views. `cells` go hypothesis by hypothesis."""

    store: Store
    folder: AuditFolder
    audit: Line
    explainers: list[Line]
    cells: list[Cell]
    findings: list[Finding]

    @property
    def problems(self) -> list[Finding]:
        """Failures and warnings, worst first. Those that count come before those that do not."""
        standings: dict[object, float] = {cell.key: cell.standing for cell in self.cells}
        return sorted(
            (f for f in self.findings if f.status in ("fail", "warn")),
            key=lambda f: (severity(f), standings.get((f.explainer, f.hypothesis), 1)),
        )

    @property
    def untested(self) -> list[str]:
        """The hypotheses that count, but applied to no row."""
        return [*dict.fromkeys(c.hypothesis for c in self.cells if c.gate and not c.row_count)]

    @property
    def cells_worst_first(self) -> list[Cell]:
        return sorted(self.cells, key=lambda cell: (severity(cell), cell.standing))

    def worst_problems(self, most: int) -> list[Finding]:
        """A grid already shows what does not count, so that gives way to what does."""
        problems = self.problems
        return ([finding for finding in problems if finding.gate] or problems)[:most]

    def worst_cells(self, most: int) -> list[Cell]:
        """The `most` worst cells, in their usual order."""
        kept = {cell.key for cell in self.cells_worst_first[:most]}
        return [cell for cell in self.cells if cell.key in kept]


class Completed(NamedTuple):
    started_at: datetime
    name: str
    folder: AuditFolder


def load_results(store: Store, audit_id: str | None = None) -> Results:
    """The results of a completed audit, by default the latest."""
    folder = completed_folder(store, audit_id)
    with connect_to(store, [folder]) as views:
        return read_results(views, store, folder)


def completed_folder(store: Store, audit_id: str | None) -> AuditFolder:
    folder = _latest(store) if audit_id is None else store.folder(audit_id)
    if not folder.completed:
        raise InputError(
            f"audit {audit_id} has not finished, so it has no results. See why with: "
            'woe sql "select audit_id, status, error from audits"'
        )
    return folder


def read_results(views: duckdb.DuckDBPyConnection, store: Store, folder: AuditFolder) -> Results:
    """`views` show that audit alone."""
    [audit] = lines(views, "from audits")
    explainers = lines(views, "from explainers")
    cells = [Cell(**line) for line in lines(views, _CELLS)]
    found = lines(views, "select * exclude (audit_id) from findings")
    return Results(store, folder, audit, explainers, cells, [Finding(**line) for line in found])


def completed_audits(store: Store) -> list[Completed]:
    """Oldest first. This opens one small file per audit, where the views would open them all."""
    found = [
        Completed(**line, folder=folder)
        for folder in store.folders()
        if folder.completed
        for line in read_table(folder.table("audits"), ["started_at", "name"]).to_pylist()
    ]
    return sorted(found, key=lambda audit: audit.started_at)


def severity(result: Finding | Cell) -> tuple[bool, bool, int]:
    """A sort key that puts the worst first."""
    rank = ("fail", "warn", "skipped", "pass").index(result.status)
    return rank > 1, not result.gate, rank


def lines(views: duckdb.DuckDBPyConnection, query: str, **values: Any) -> list[Line]:
    """The lines of a query. `values` fill its `$name` parameters."""
    found: list[Line] = views.sql(query, params=values or None).to_arrow_table().to_pylist()
    return found


def _latest(store: Store) -> AuditFolder:
    if audits := completed_audits(store):
        return audits[-1].folder
    raise InputError(
        f"the store {store.root} has no completed audit. Run `woe audit SPEC` or `woe demo`, "
        "or give another --store."
    )
