-- Each person whose letter has a fault, with what they should have been told, in the latest audits.
select
    name,
    row_id,
    list(distinct fault order by fault) as faults,
    any_value(told) as told,
    any_value(should_be_told) as should_be_told
from latest_audits
join wrong_reasons using (audit_id)
group by name, row_id
order by name, row_id
