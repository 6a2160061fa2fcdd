-- One line per name: its newest completed audit.
select *
from stored.audits
where status = 'completed'
qualify row_number() over (partition by name order by started_at desc) = 1
