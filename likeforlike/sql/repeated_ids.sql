-- One row for each period that has ids which repeat within a version: how many rows are repeats.
with repeats as (
    select current, count(*) - 1 as extra
    from log_rows
    where id is not null
    group by current, hash(id, version)
    having count(*) > 1
)

select current, sum(extra)::bigint as rows
from repeats
group by current
