-- One line per pictured result and cause.
select explainer, hypothesis, cause, count(*) as n
from evidence
semi join pictured using (explainer, hypothesis)
where cause is not null
group by all
order by n desc, cause
