-- The result for each explainer and hypothesis, in the latest audit of each name.
select
    name,
    audit_id,
    verdict,
    explainer,
    hypothesis,
    verdicts.status,
    gate,
    supported,
    verdicts.row_count,
    agreement,
    agreement_low,
    agreement_high
from latest_audits
join verdicts using (audit_id)
order by name, explainer, hypothesis
