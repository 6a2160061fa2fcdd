-- One line per explainer, hypothesis and row.
select * exclude (frequency)
from stored.evidence
