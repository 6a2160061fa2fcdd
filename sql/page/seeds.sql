-- One line per run, up to $most. Explainers share a run's seed, and imported runs have none.
select distinct run, seed
from runs
where run < $most and seed is not null
order by run
