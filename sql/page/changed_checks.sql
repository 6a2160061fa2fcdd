-- One line per check whose status differs between two audits, the worst now first. Drift is
-- itself a comparison, and is listed only with $drift.
with ranked as (
    select *, list_position(['fail', 'warn', 'skipped', 'pass'], status) as rank
    from findings
)

select
    code,
    explainer,
    hypothesis,
    arg_min(status, rank) filter (audit_id = $before) as before,
    arg_min(status, rank) filter (audit_id = $now) as now,
    arg_min(message, rank) filter (audit_id = $now) as message
from ranked
where $drift or code != 'drift'
group by code, explainer, hypothesis
having before is distinct from now
order by min(rank) filter (audit_id = $now) nulls last, code, hypothesis, explainer
