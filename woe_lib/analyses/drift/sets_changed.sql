-- Among the ids in both `earlier` and `later`, the share whose mean set is another.
select avg((list_sort(earlier.mean_set) != list_sort(later.mean_set))::int)
from earlier
join later using (row_id)
