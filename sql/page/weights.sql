-- One line per pictured result and bin of finite WoE. Bins start and end on quarters.
with finite as (
    select explainer, hypothesis, woe
    from evidence
    semi join pictured using (explainer, hypothesis)
    where isfinite(woe)
),

axes as (
    select
        explainer,
        hypothesis,
        floor(min(woe)) as low,
        (floor(4 * (max(woe) - floor(min(woe))) / $bins) + 1) / 4 as width
    from finite
    group by explainer, hypothesis
)

select
    explainer,
    hypothesis,
    low,
    width,
    floor((woe - low) / width)::int as bin,
    'finite' as kind,
    count(*) as n
from finite
join axes using (explainer, hypothesis)
group by all
