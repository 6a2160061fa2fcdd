-- One line per explainer and hypothesis: the result over all rows.
select *
from stored.verdicts
