-- One line per region or segment where the reasons fail more often, the $most surest.
select *, count(*) over () as total
from regions
order by p_value, explainer, hypothesis, rule
limit $most
