-- One line per row of one result, with $verdict unless that is empty, and with $search in its id,
-- its reasons or its segments.
with listed as (
    select
        row_id,
        class_label,
        coalesce(outer_prediction, prediction) as prediction,
        verdict,
        letter_faults,
        matches,
        runs,
        agreement,
        woe,
        coalesce(ranked, mean_set) as reasons,
        swaps[1].dropped as dropped,
        swaps[1].added as added,
        segments,
        case
            when outer_prediction is null
                then (select scale from explainers where explainer = $explainer)
            when class_label is null then 'value'
            else 'probability'
        end as prediction_scale
    from evidence
    join audited_rows using (row_id)
    left join (
        select row_id, list(distinct fault order by fault) as letter_faults
        from wrong_reasons
        group by row_id
    ) using (row_id)
    where explainer = $explainer and hypothesis = $hypothesis and $verdict in ('', verdict)
)

from listed
where $search = ''
    or contains(lower(row_id), lower($search))
    or list_bool_or([contains(lower(text), lower($search)) for text in reasons || map_values(segments)])
