-- One line per explainer, segment value and reason: how often it is given there, and elsewhere.
select *
from stored.reason_rates
