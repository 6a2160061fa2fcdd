-- One line per explainer and feature, where there was a baseline to compare with.
select *
from stored.drift
