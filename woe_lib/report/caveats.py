"""Says what a pass depends on: a limit that was loosened, or a setting that a run overrode."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from woe_lib.errors import InputError
from woe_lib.report import words
from woe_lib.report.changes import eased_limits
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import load_yaml
from woe_lib.store.history import earlier_audits
from woe_lib.store.records import AuditRecord
from woe_lib.store.stored_audit import StoredAudit


def leniencies(audit: StoredAudit, earlier: list[AuditRecord] | None = None) -> list[str]:
    """Returns a sentence for each way in which an audit asks less than was asked before.

    `earlier` are the audits of its name that come before it, if the caller has them already.
    """
    if earlier is None:
        earlier = earlier_audits(audit.store, audit.record)
    last_of_each = {each.spec_json: each for each in earlier}
    last_of_each.pop(audit.record.spec_json, None)
    found: dict[str, str] = {}
    for record in sorted(last_of_each.values(), key=lambda each: each.order, reverse=True):
        for name in record.spec.hypotheses:
            if name not in found and (said := _leniency(audit, record, name)):
                found[name] = f'"{words.one_line(name, 40)}" {said} in {record.as_of:%B %Y}.'
    return [*found.values(), *_overrides(audit.record)]


def _leniency(audit: StoredAudit, record: AuditRecord, name: str) -> str:
    spec, then = audit.spec, record.spec
    if not then.limits_of(name)["gate"]:
        return ""
    if name not in spec.hypotheses:
        return "is no longer tested, and did not pass" if _dropped(audit, record, name) else ""
    own = [each for each in audit.verdicts if each.hypothesis == name and each.row_count]
    eased, statuses = eased_limits(then, spec, name), {each.status for each in own}
    if "gate" in eased:
        return "does not pass and no longer counts, as it did" if statuses - {"pass"} else ""
    passing = [each for each in own if each.status == "pass" and each.gate]
    if all((each.short_high or 0) <= then.limits_of(name)["tolerance"] for each in passing):
        eased.discard("tolerance")
    return "passes under a limit that was stricter" if passing and eased else ""


def _dropped(audit: StoredAudit, record: AuditRecord, name: str) -> bool:
    """Returns whether a hypothesis did not pass then, and has not merely been renamed since."""
    stated = record.spec.hypotheses[name]
    if record.verdict == "pass" or stated in audit.spec.hypotheses.values():
        return False
    with suppress(InputError, FileNotFoundError):
        verdicts = other.verdicts if (other := audit.other(record.audit_id)) else []
        return any(v.hypothesis == name and v.status in ("fail", "warn") for v in verdicts)
    return False


def _overrides(record: AuditRecord) -> Iterator[str]:
    if record.verdict == "pass" and record.spec_text:
        for key, stated in _stated(record.spec_text).items():
            if str(ran := getattr(record.spec, key)) != str(stated):
                yield f"This run was started with {key} {ran}, in place of the usual {stated}."


@lru_cache(1000)
def _stated(text: str) -> dict[str, Any]:
    """Returns what a spec's file says of the settings that a run can override."""
    with suppress(InputError):
        if isinstance(loaded := load_yaml(text), dict):
            stated = {"seed": Spec.model_fields["seed"].default} | loaded
            return {key: stated[key] for key in ("rows", "runs", "seed") if key in stated}
    return {}
