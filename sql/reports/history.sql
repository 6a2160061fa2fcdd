-- Every attempt, newest first, with a line for each explainer and hypothesis.
select
    name,
    started_at,
    audit_id,
    coalesce(verdict, audits.status) as outcome,
    explainer,
    hypothesis,
    verdicts.status,
    agreement,
    supported,
    verdicts.row_count,
    plus_infinite,
    minus_infinite,
    as_of
from audits
left join verdicts using (audit_id)
order by name, audit_order(as_of, started_at) desc, explainer, hypothesis
