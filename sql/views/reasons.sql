-- One line per explainer, hypothesis and feature: how often it is a reason, over rows and runs.
select *
from stored.reasons
