-- One line per pictured result and segment, for the $most with the lowest agreement.
select *, count(*) over result as total
from segments
semi join pictured using (explainer, hypothesis)
where row_count > 0
window result as (partition by explainer, hypothesis)
qualify row_number() over (result order by agreement, row_count desc, segment, value) <= $most
order by segment, agreement, value
