-- One line per challenger, hypothesis and feature: the rows that would lose it and gain it as a
-- reason, for the $most that change most. One that is $prohibited is never left out.
with moves as (
    select explainer, hypothesis, unnest(dropped) as feature, true as is_lost from reason_changes
    union all
    select explainer, hypothesis, unnest(added), false from reason_changes
),

totals as (
    select
        explainer,
        hypothesis,
        feature,
        count(*) filter (is_lost) as lost,
        count(*) filter (not is_lost) as gained
    from moves
    group by all
)

select *, count(*) over result as total
from totals
window result as (partition by explainer, hypothesis)
qualify row_number() over (
    result order by feature in $prohibited::varchar[] desc, lost + gained desc, feature
) <= $most
order by lost + gained desc, feature
