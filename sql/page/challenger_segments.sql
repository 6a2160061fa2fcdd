-- One line per challenger, hypothesis and segment, for the $most whose reasons change most often.
with listed as (
    select explainer, hypothesis, changed, unnest(map_entries(segments)) as entry
    from reason_changes
),

totals as (
    select
        explainer,
        hypothesis,
        entry.key as segment,
        entry.value as value,
        count(*) as row_count,
        count(*) filter (changed) as changed
    from listed
    group by all
)

select *, count(*) over result as total
from totals
window result as (partition by explainer, hypothesis)
qualify row_number() over (
    result order by changed / row_count desc, row_count desc, segment, value
) <= $most
order by segment, changed / row_count desc, value
