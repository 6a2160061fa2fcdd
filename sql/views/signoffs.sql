-- One line per decision, or removal of an audit.
select *
from stored.signoffs
