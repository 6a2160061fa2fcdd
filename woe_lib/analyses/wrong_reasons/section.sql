-- One line per fault: how many letters have it, and the first of them.
select
    fault,
    count(distinct row_id) as letters,
    (select count(distinct row_id) from wrong_reasons) as people,
    first({'row_id': row_id, 'told': told, 'should_be_told': should_be_told} order by row_id) as example
from wrong_reasons
group by fault
order by letters desc, fault
