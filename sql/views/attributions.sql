-- One line per row, run and feature, before any grouping.
with series as (
    select distinct audit_id, explainer, series
    from stored.parts
    where kind = 'attributions'
)

select
    audit_id,
    explainer,
    row_id,
    run,
    seed,
    class_label,
    prediction,
    scale,
    unnest(input_columns) as feature,
    unnest(runs.attributions) as value
from series
join stored.explainers using (audit_id, explainer)
join stored.attributions as runs using (series)
