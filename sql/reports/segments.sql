-- Results by segment in the latest audits, the lowest agreement first.
select
    name,
    explainer,
    hypothesis,
    segment,
    value,
    segments.status,
    supported,
    segments.row_count,
    agreement,
    agreement_low,
    agreement_high
from latest_audits
join segments using (audit_id)
order by name, explainer, hypothesis, segment, agreement, value
