-- The ten rows that agree least, per explainer and hypothesis, in the latest audits.
select
    name,
    explainer,
    hypothesis,
    row_id,
    agreement,
    woe,
    evidence.verdict,
    cause,
    reference,
    rivals[1].features as main_rival
from latest_audits
join evidence using (audit_id)
where agreement < 1
qualify row_number() over (partition by name, explainer, hypothesis order by agreement, row_id) <= 10
order by name, explainer, hypothesis, agreement, row_id
