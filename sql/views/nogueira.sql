-- One line per explainer, hypothesis and row: Nogueira's stability of the selected sets.
select audit_id, explainer, hypothesis, row_id, mean_size, nogueira
from stored.evidence
