-- One line per region or segment where the reasons fail more often, the twelve surest.
select *, count(*) over () as total
from regions
order by p_value, explainer, hypothesis, rule
limit 12
