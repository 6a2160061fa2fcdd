-- One line per challenger and hypothesis: the rows whose reasons would change.
select explainer, hypothesis, count(*) as row_count, count(*) filter (changed) as changed
from reason_changes
group by all
order by changed desc, hypothesis, explainer
limit $most
