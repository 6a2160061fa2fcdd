-- One line per name: its latest completed audit.
select *
from stored.audits
where status = 'completed'
qualify row_number() over (partition by name order by audit_order(as_of, started_at) desc) = 1
