-- One line per attempt, finished or not.
with attempts as (
    select
        audits.*,
        audits.status = 'running' and audit_id in (from stored.stopped) as died
    from stored.audits
)

select * exclude (died) replace (
    if(died, 'failed', status) as status,
    if(died, 'The process ended before the audit finished.', error) as error
)
from attempts
