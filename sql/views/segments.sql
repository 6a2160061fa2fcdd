-- One line per explainer, hypothesis and value of a segment column.
select *
from stored.segments
