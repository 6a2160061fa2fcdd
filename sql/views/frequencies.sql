-- One line per explainer, hypothesis, row and feature: the share of runs that selected it.
select
    audit_id,
    explainer,
    hypothesis,
    row_id,
    -- A hypothesis that excludes a column inside a group is weighed on the columns.
    unnest(case len(frequency) when len(features) then features else input_columns end) as feature,
    unnest(frequency) as frequency
from stored.evidence
join stored.explainers using (audit_id, explainer)
