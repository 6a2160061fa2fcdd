-- One line per pair of explainers, for the $most that agree least.
select *, count(*) over () as total
from disagreement
where feature_agreement is not null
order by feature_agreement, explainer, other
limit $most
