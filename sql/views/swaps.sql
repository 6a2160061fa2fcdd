-- One line per row and pair of features: in how many runs `added` displaced `dropped`.
with listed as (
    select audit_id, explainer, hypothesis, row_id, unnest(swaps) as swap
    from stored.evidence
)

select * exclude (swap), swap.dropped, swap.added, swap.runs
from listed
