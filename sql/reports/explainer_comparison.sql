-- How far each pair of explainers agrees, beside each one's agreement with itself.
select name, disagreement.* exclude (audit_id)
from latest_audits
join disagreement using (audit_id)
order by name, explainer, explainer != other, other
