-- One line per pictured result and multiple of the sampling budget.
from forecast
semi join pictured using (explainer, hypothesis)
order by factor
