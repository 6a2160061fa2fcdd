-- One line per result, hypothesis by hypothesis: its verdict, and more on its rows.
with counted as (
    select
        explainer,
        hypothesis,
        count(*) filter (isfinite(woe)) as finite,
        median(woe) filter (isfinite(woe)) as median_woe,
        bool_and(deterministic) as deterministic,
        min(runs) as fewest_runs
    from evidence
    group by all
),

offending as (
    select explainer, hypothesis, added as feature, count(distinct row_id) as row_count
    from swaps
    semi join (from verdicts where match = 'excludes') using (explainer, hypothesis)
    where added is not null
    group by all
),

named as (
    select explainer, hypothesis, list(feature order by row_count desc, feature) as prohibited
    from offending
    group by all
)

-- An audit whose people have expired has no evidence.
select * exclude (audit_id) replace (
    coalesce(prohibited, []) as prohibited,
    coalesce(finite, 0) as finite,
    coalesce(deterministic, exists (
        from findings
        where code = 'nothing_varied'
            and explainer = results.explainer and hypothesis = results.hypothesis
    )) as deterministic,
    coalesce(fewest_runs, (select runs from explainers where explainer = results.explainer))
        as fewest_runs
)
from (select *, row_number() over () as position from verdicts) as results
left join counted using (explainer, hypothesis)
left join named using (explainer, hypothesis)
order by min(position) over (partition by hypothesis), position
