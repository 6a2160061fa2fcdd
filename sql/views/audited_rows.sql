-- One line per audited row: its segments, and its place on the PCA map.
select *
from stored.audited_rows
