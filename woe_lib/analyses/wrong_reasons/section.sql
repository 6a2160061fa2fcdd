-- One line per person whose letter has a fault, for the first twenty. A prohibited reason leads.
select
    row_id,
    list(distinct fault order by fault) as faults,
    any_value(told) as told,
    any_value(should_be_told) as should_be_told,
    count(*) over () as people
from wrong_reasons
group by row_id
order by 'prohibited' not in faults, row_id
limit 20
