-- One line per pictured result and leading feature, with its frequency in up to $rows rows.
-- Those are evenly spaced in order of agreement, and always include the lowest.
-- A feature that is $prohibited and was given is never left out.
with ranked as (
    select
        explainer,
        hypothesis,
        row_id,
        -- Equal sets go side by side. Sorting whole sets would hold them all in memory.
        row_number() over (result order by agreement, mean_set[1], hash(mean_set), row_id) - 1
            as place,
        count(*) over result as total
    from evidence
    semi join pictured using (explainer, hypothesis)
    where agreement is not null
    window result as (partition by explainer, hypothesis)
),

sampled as (
    select explainer, hypothesis, row_id, place, verdict, hash(reference) as reference, frequency
    from stored.evidence
    join (from ranked where place * $rows % total < $rows) using (explainer, hypothesis, row_id)
),

-- A reference that all rows share is shown even if no run selects it.
fixed as (
    select explainer, hypothesis, reference as named
    from evidence
    semi join (
        select explainer, hypothesis, min(row_id) as row_id
        from sampled
        group by explainer, hypothesis
        having count(distinct reference) = 1
    ) using (explainer, hypothesis, row_id)
),

leading_features as (
    select
        explainer,
        hypothesis,
        feature,
        frequency as overall,
        coalesce(feature in named, false) as in_reference,
        count(*) over (partition by explainer, hypothesis) as total
    from reasons
    semi join pictured using (explainer, hypothesis)
    left join fixed using (explainer, hypothesis)
    where frequency > 0 or in_reference
    qualify row_number() over (
        partition by explainer, hypothesis
        order by overall > 0 and feature in $prohibited::varchar[] desc, in_reference desc, overall desc, feature
    ) <= $features
),

placed as (
    select
        leading_features.*,
        -- A hypothesis that excludes a column inside a group is weighed on the columns.
        list_position(case width when len(features) then features else input_columns end, feature)
            as position
    from leading_features
    join explainers using (explainer)
    join (select explainer, hypothesis, count(*) as width from reasons group by all)
        using (explainer, hypothesis)
)

select
    placed.* exclude (position),
    list(frequency[position] order by place) as frequencies,
    list(verdict order by place) as verdicts
from placed
join sampled using (explainer, hypothesis)
group by all
order by overall desc, feature
