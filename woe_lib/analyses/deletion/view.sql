-- One line per explainer, hypothesis and row tested: how far its reasons move the output.
select *
from stored.deletion
