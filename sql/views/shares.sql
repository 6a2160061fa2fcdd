-- One line per explainer, row and feature: its mean share of the absolute attribution.
select audit_id, explainer, row_id, unnest(features) as feature, unnest(by_row.shares) as share
from stored.shares as by_row
join stored.explainers using (audit_id, explainer)
