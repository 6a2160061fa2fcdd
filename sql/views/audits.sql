-- One line per attempt, finished or not.
with attempts as (
    select
        audits.*,
        damage,
        audits.status = 'running' and audit_id in (from stored.stopped) as died
    from stored.audits
    left join stored.damaged using (audit_id)
)

select * exclude (damage, died) replace (
    case when damage is not null then 'damaged' when died then 'failed' else status end as status,
    coalesce(damage, if(died, 'The process ended before the audit finished.', error)) as error
)
from attempts
