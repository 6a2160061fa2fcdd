-- One line per explainer: the mean attributions of $row, in the order of its features.
select explainer, contributions
from stored.shares
where row_id = $row
