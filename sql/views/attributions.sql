-- One line per row, run and feature, before any grouping.
with from_tiles as (
    select
        audit_id, explainer, row_id, tiles.run - run_offset as run,
        seed, class_label, prediction, attributions
    from stored.tile_rows
    join stored.tiles using (tile, place)
    where tiles.run - run_offset between first_run and stop_run - 1
),
format_1_series as (
    select distinct audit_id, explainer, series
    from stored.parts
    where kind = 'attributions'
),
from_format_1 as (
    select audit_id, explainer, row_id, run, seed, class_label, prediction, attributions
    from format_1_series
    join stored.attributions using (series)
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
from (from from_tiles union all from from_format_1) as runs
join stored.explainers using (audit_id, explainer)
