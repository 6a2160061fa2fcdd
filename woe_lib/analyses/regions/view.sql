-- One line per region or segment in which an explainer's reasons fail more often than elsewhere.
select *
from stored.regions
