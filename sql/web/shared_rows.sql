-- One line per result in both audits: the row ids that they share, and how many have other reasons.
select
    explainer,
    hypothesis,
    count(*) as shared,
    count(*) filter (list_sort(earlier.mean_set) != list_sort(later.mean_set)) as changed
from (from evidence where audit_id = $before) as earlier
join (from evidence where audit_id = $now) as later using (explainer, hypothesis, row_id)
group by explainer, hypothesis
