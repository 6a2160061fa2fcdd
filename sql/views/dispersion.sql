-- One line per explainer and feature: its mean share, and how much that varies across rows.
select *
from stored.dispersion
