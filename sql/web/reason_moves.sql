-- One line per feature in both audits, for the $most whose frequency as a reason moved most, under
-- the explainer and hypothesis where it moved most.
select
    explainer,
    hypothesis,
    feature,
    any_value(frequency) filter (audit_id = $before) as before,
    any_value(frequency) filter (audit_id = $now) as now
from reasons
group by explainer, hypothesis, feature
having abs(now - before) >= 0.005
qualify row_number() over (
    partition by feature order by abs(now - before) desc, explainer, hypothesis
) = 1
order by abs(now - before) desc, explainer, hypothesis, feature
limit $most
