"""Serves the web app's front page."""

import shlex
import textwrap
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import Response

from woe_lib.checks.hypotheses import NOTHING_VARIED
from woe_lib.flows.web.site import Site
from woe_lib.report.cells import ResultCell, variation_tested
from woe_lib.report.first_screen import opening
from woe_lib.report.results import Results, load_results
from woe_lib.store.damage import DamagedError
from woe_lib.store.gate import gate_of
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import Log, read_log
from woe_lib.store.status import AuditStatus, statuses
from woe_lib.store.stored_audit import StoredAudit

_JUDGED = ("pass", "warn", "fail")


def portfolio(site: Site, request: Request) -> Response:
    """Returns the page that lists every model, with those that need attention first."""
    store, models, log = site.store, statuses(site.store), read_log(site.store)
    needs = {model.name: _needs(site, model, log) for model in models}
    judged = {m.name: store.located(m.audit_id) for m in models if m.verdict in _JUDGED}
    openings = {}
    for name, folder in judged.items():
        # Its own page will say what is damaged.
        with suppress(DamagedError):
            openings[name] = _opening(store, folder, folder.table("findings").stat().st_ctime_ns)
    urgent = [m for m in models if needs[m.name] or (m.blocked and m.name in judged)]
    page = site.page(
        "portfolio",
        models=models,
        needs=needs,
        openings=openings,
        urgent=urgent,
        others=[model for model in models if model not in urgent],
        unsigned=[model for model in models if model.name in judged and not model.signoff],
        log=log,
        now=datetime.now(UTC),
        option=f" --store {shlex.quote(str(store.root))}",
    )
    site.reports.prepare()
    return page


def _needs(site: Site, model: AuditStatus, log: Log) -> list[str]:
    """Returns what needs attention besides the latest audit's findings, each with its next step."""
    needs = []
    if model.verdict == "damaged":
        needs.append("Its latest audit is damaged. An engineer should run `woe verify`.")
    elif model.error:
        cause = textwrap.shorten(model.error, 200, placeholder=" ...").rstrip(".")
        needs.append(
            f"The last attempt stopped: {cause}. Its owner should fix that and run it again."
        )
    if model.overdue:
        needs.append(
            "A scheduled audit is overdue. An engineer should check that `woe serve` runs."
        )
    rejected = any(e.name == model.name and e.decision == "reject" for e in log.entries)
    if rejected and model.verdict in _JUDGED and gate_of(site.audit(model.audit_id)).rejection:
        needs.append("Rejected at sign-off. It stays stopped until a validator approves it.")
    return needs


@lru_cache(1000)
def _opening(store: Store, folder: AuditFolder, _changed_at: int) -> tuple[str, str, str]:
    """Returns how an audit's first screen opens. Only an erasure changes that."""
    audit = StoredAudit(store, folder)
    # Connecting to the views is slow, and only they know which prohibited reasons were given.
    if any(each.match == "excludes" and each.contradicted for each in audit.verdicts):
        return opening(load_results(store, audit.id))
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
    results = Results(store, folder, cells)
    vars(results).update(vars(audit))
    return opening(results)
