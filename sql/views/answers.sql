-- One line per question: its answer, and the finding behind it.
select *
from stored.answers
