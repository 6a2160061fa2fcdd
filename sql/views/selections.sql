-- One line per row, run and hypothesis: the reasons that the run gave.
with series as (
    select distinct audit_id, series
    from stored.parts
    where kind = 'selections'
)

select audit_id, explainer, hypothesis, row_id, run, features, matched
from series
join stored.selections using (series)
