-- One line per row of the whole audited table and fault of its letter.
select *
from stored.wrong_reasons
