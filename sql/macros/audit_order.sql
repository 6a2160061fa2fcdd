-- The order of a history: by the day that an audit is about, then by when it ran.
-- One that is dated ahead stands at the day that it ran.
create or replace macro audit_order(as_of, started_at) as
{'day': least(as_of, (started_at at time zone 'UTC')::date), 'ran': started_at}
