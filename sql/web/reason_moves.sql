-- One line per feature, for the $most whose frequency as a reason moved most. All are of one
-- result: the first that both audits tested, and stated alike if any is.
with shared as (
    select explainer, hypothesis
    from (select *, row_number() over () as position from verdicts)
    where row_count > 0
    group by explainer, hypothesis
    having count(*) = 2
    order by count(distinct statement), min(position) filter (audit_id = $now)
    limit 1
)
select
    explainer,
    hypothesis,
    feature,
    any_value(frequency) filter (audit_id = $before) as before,
    any_value(frequency) filter (audit_id = $now) as now
from reasons
semi join shared using (explainer, hypothesis)
group by explainer, hypothesis, feature
having abs(now - before) >= 0.005
order by abs(now - before) desc, feature
limit $most
