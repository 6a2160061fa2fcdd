"""Serves the web app's front page."""

import shlex
import textwrap
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response

from woe_lib.flows.web.openings import opening_of
from woe_lib.flows.web.site import Site
from woe_lib.report.caveats import leniencies
from woe_lib.store.damage import DamagedError
from woe_lib.store.gate import gate_of
from woe_lib.store.history import attempts
from woe_lib.store.log import Log, read_log
from woe_lib.store.status import AuditStatus, statuses
from woe_lib.store.stored_audit import StoredAudit

_JUDGED = ("pass", "warn", "fail")


def portfolio(site: Site, request: Request) -> Response:
    """Returns the page that lists every model, with those that need attention first."""
    store, audits, log = site.store, attempts(site.store), read_log(site.store)
    models = statuses(store, audits=audits)
    needs = {model.name: _needs(site, model, log) for model in models}
    judged = {
        m.name: StoredAudit(store, store.located(m.audit_id))
        for m in models
        if m.verdict in _JUDGED
    }
    completed = defaultdict(list)
    for record in (each for each in audits if each.status == "completed"):
        completed[record.name].append(record)
    openings, caveats = {}, {}
    for name, audit in judged.items():
        *earlier, vars(audit)["record"] = completed[name]
        # Its own page will say what is damaged.
        with suppress(DamagedError):
            openings[name], caveats[name] = opening_of(audit), leniencies(audit, earlier)
    urgent = [m for m in models if needs[m.name] or (m.blocked and m.name in judged)]
    page = site.page(
        "portfolio",
        models=models,
        needs=needs,
        openings=openings,
        caveats=caveats,
        urgent=urgent,
        others=[model for model in models if model not in urgent],
        unsigned=[model for model in models if model.name in judged and not model.signoff],
        log=log,
        now=datetime.now(UTC),
        option=f" --store {shlex.quote(str(store.root))}",
    )
    site.reports.prepare(audits)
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
