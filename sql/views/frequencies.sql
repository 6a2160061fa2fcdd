-- One line per explainer, hypothesis, row and feature: the share of runs that selected it.
select
    audit_id,
    explainer,
    hypothesis,
    row_id,
    unnest(features) as feature,
    unnest(frequency) as frequency
from stored.evidence
join stored.explainers using (audit_id, explainer)
