-- One line per row and set that its runs gave instead of a match: the three commonest.
with listed as (
    select audit_id, explainer, hypothesis, row_id, reference, unnest(rivals) as rival
    from stored.evidence
)

select * exclude (rival), rival.features, rival.runs
from listed
