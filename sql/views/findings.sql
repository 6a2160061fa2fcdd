-- One line per check.
select *
from stored.findings
