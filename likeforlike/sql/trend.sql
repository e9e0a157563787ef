-- One row for each period and day: the mean outcome and the mean prediction, on the same rows where enough are scored.
-- A mean of a few rows would give them away, so it is left out.
with days as (
    select
        day,
        current,
        count(*) as rows,
        count(*) filter (status = 0) >= {{ min_rows }} as is_scored,
        fsum(w * {{ actual }}) filter (status = 0) / fsum(w) filter (status = 0) as actual,
        fsum(w * {{ expected }}) filter (status = 0) / fsum(w) filter (status = 0) as expected_of_scored,
        fsum(w * {{ expected }}) / fsum(w) as expected_of_all
    from log_rows
    where day is not null and (status = 0 or status >= {{ first_pending }})
    group by day, current
)

select
    (date '1970-01-01' + day)::varchar as day,
    current,
    rows,
    case when is_scored then actual end as actual,
    case when is_scored then expected_of_scored when rows >= {{ min_rows }} then expected_of_all end as expected
from days
order by days.day, current
