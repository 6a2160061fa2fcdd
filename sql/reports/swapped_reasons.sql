-- The ten commonest cases of one feature displacing another, in the latest audits.
with totals as (
    select
        name, explainer, hypothesis, dropped, added,
        count(*) as row_count,
        sum(runs)::bigint as runs
    from latest_audits
    join swaps using (audit_id)
    group by all
)

select *
from totals
qualify row_number() over (
    partition by name, explainer, hypothesis order by runs desc, dropped, added
) <= 10
order by name, explainer, hypothesis, runs desc, dropped, added
