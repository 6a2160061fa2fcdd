-- One line per pictured result and pair that trades places, for the $most commonest.
-- `share` is of all the result's runs, with each row weighed equally.
with listed as (
    select explainer, hypothesis, runs, unnest(swaps) as swap
    from evidence
    semi join pictured using (explainer, hypothesis)
    where agreement < 1
),

totals as (
    select
        explainer,
        hypothesis,
        swap.dropped as dropped,
        swap.added as added,
        count(*) as n,
        -- Rounded, so that the order of adding cannot decide a tie.
        round(sum(swap.runs / runs) / any_value(row_count), 12) as share
    from listed
    join verdicts using (explainer, hypothesis)
    group by all
)

select *, count(*) over result as total
from totals
window result as (partition by explainer, hypothesis)
qualify row_number() over (result order by share desc, dropped, added) <= $most
order by share desc, dropped, added
