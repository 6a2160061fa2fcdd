-- One line per pair of explainers, each with itself included.
select *
from stored.disagreement
