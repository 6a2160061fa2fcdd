-- The one result whose mean agreement differs most between two audits.
select explainer, hypothesis, earlier.agreement as before, later.agreement
from verdicts as earlier
join verdicts as later using (explainer, hypothesis, statement)
where earlier.audit_id = $before and later.audit_id = $now and later.agreement != earlier.agreement
order by abs(later.agreement - earlier.agreement) desc, explainer, hypothesis
limit 1
