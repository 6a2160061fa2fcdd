-- One line per explainer and run: its seed, and the training rows in its background.
with numbered as (
    select *, unnest(range(runs)) as run
    from stored.explainers
)

select
    audit_id,
    explainer,
    run,
    seeds[run + 1] as seed,
    -- A fixed background is stored once.
    background_rows[least(run + 1, len(background_rows))] as background_rows
from numbered
