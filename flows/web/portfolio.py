"""Serves the web app's front page."""

import shlex
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response

from woe_lib.checks.hypotheses import PROHIBITED
from woe_lib.flows.web.site import Site
from woe_lib.report import words
from woe_lib.store.gate import gate_of
from woe_lib.store.log import read_log
from woe_lib.store.status import AuditStatus, statuses


def portfolio(site: Site, request: Request) -> Response:
    """Returns the page that lists every model, with those that need attention first."""
    models = statuses(site.store)
    needs = {model.name: _needs(site, model) for model in models}
    page = site.page(
        "portfolio",
        models=models,
        needs=needs,
        urgent=[model for model in models if needs[model.name]],
        others=[model for model in models if not needs[model.name]],
        unsigned=[m for m in models if m.verdict in ("pass", "warn", "fail") and not m.signoff],
        log=read_log(site.store),
        now=datetime.now(UTC),
        option=f" --store {shlex.quote(str(site.store.root))}",
    )
    site.reports.prepare()
    return page


def _needs(site: Site, model: AuditStatus) -> list[str]:
    """Returns the reasons why a model needs attention, in a few words each."""
    needs = []
    judged = model.blocked and model.verdict in ("pass", "warn", "fail")
    gate = gate_of(site.audit(model.audit_id)) if judged else None
    if gate and gate.findings:
        failures = [each for each in gate.findings if each.status == "fail"]
        found = sorted(failures or gate.findings, key=lambda each: each.code != PROHIBITED)
        topics = words.names([*dict.fromkeys(words.topic_of(each.code) for each in found)], 2)
        needs.append(f"{'Failed' if failures else 'Not shown to hold'}: {topics.lower()}")
    if model.verdict == "damaged":
        needs.append("Its latest audit is damaged")
    elif model.error:
        needs.append(f"The last attempt stopped: {words.one_line(model.error, 140)}")
    if model.overdue:
        needs.append("A scheduled audit is overdue")
    if gate and gate.rejection:
        needs.append("Rejected at sign-off")
    return needs
