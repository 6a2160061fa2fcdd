-- One line per explainer, row and feature: its signed mean attribution, ranked from the largest.
with listed as (
    select
        audit_id,
        explainer,
        row_id,
        features,
        contributions,
        list_grade_up(list_grade_up(contributions, 'desc')) as ranks
    from stored.shares
    join stored.explainers using (audit_id, explainer)
    where contributions is not null
)

select
    audit_id,
    explainer,
    row_id,
    unnest(features) as feature,
    unnest(contributions) as value,
    unnest(ranks) as rank
from listed
