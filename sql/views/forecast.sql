-- One line per explainer, hypothesis and multiple of the sampling budget.
select *
from stored.forecast
