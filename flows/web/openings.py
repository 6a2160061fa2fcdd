"""Keeps the lines with which each audit's first screen opens, for the pages that list them."""

from functools import lru_cache

from woe_lib.checks.hypotheses import NOTHING_VARIED
from woe_lib.report.cells import ResultCell, variation_tested
from woe_lib.report.first_screen import opening
from woe_lib.report.results import Results, load_results
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.stored_audit import StoredAudit


def opening_of(audit: StoredAudit) -> tuple[str, str, str]:
    """Returns the lead, the detail and the action. Only an erasure changes them."""
    return _opening(audit.store, audit.folder, audit.folder.table("findings").stat().st_ctime_ns)


@lru_cache(1000)
def _opening(store: Store, folder: AuditFolder, _changed_at: int) -> tuple[str, str, str]:
    audit = StoredAudit(store, folder)
    unvaried = {(f.explainer, f.hypothesis) for f in audit.findings if f.code == NOTHING_VARIED}
    cells = [
        ResultCell(
            **vars(each),
            position=at,
            finite=0,
            median_woe=None,
            deterministic=each.key in unvaried,
            fewest_runs=0,
            prohibited=[],
            source=variation_tested(audit.spec, *each.key),
        )
        for at, each in enumerate(audit.verdicts)
    ]
    # Connecting to the views is slow. Only they know which prohibited reasons were given, and
    # whether runs could have differed where no finding says so.
    named = any(cell.match == "excludes" and cell.contradicted for cell in cells)
    tested = [cell for cell in cells if cell.gate and cell.row_count]
    alike = all(cell.source == "seed" and cell.agreement == 1 for cell in tested)
    if named or (alike and any(each.vary for each in audit.spec.explainers.values())):
        return opening(load_results(store, audit.id))
    results = Results(store, folder, cells)
    vars(results).update(vars(audit))
    return opening(results)
