-- One line for each of the largest differences that chance does not explain.
select explainer, segment, value, reason, rate, rest_rate, count(*) over () as total
from reason_rates
where differs and rate > rest_rate
order by rate - rest_rate desc, segment, value, reason
limit 12
