-- One line per check whose status differs between two audits, the worst now first.
with ranked as (
    select *, list_position(['fail', 'warn', 'skipped', 'pass'], status) as rank
    from findings
)

select
    code,
    explainer,
    hypothesis,
    arg_min(status, rank) filter (audit_id = $before) as before,
    arg_min(status, rank) filter (audit_id = $now) as now
from ranked
-- Drift is itself a comparison, and is told apart.
where code != 'drift'
group by code, explainer, hypothesis
having before is distinct from now
order by min(rank) filter (audit_id = $now) nulls last, code, hypothesis, explainer
