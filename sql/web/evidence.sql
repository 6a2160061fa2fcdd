-- The view `evidence`, with the scale of each `prediction`.
select evidence.*, explainers.scale as prediction_scale
from evidence
join explainers using (audit_id, explainer)
