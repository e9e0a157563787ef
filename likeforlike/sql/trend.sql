-- One row for each period and day: the mean outcome and the mean prediction, on the same rows where any is scored.
select
    (date '1970-01-01' + day)::varchar as day,
    current,
    count(*) as rows,
    fsum(w * {{ actual }}) filter (status = 0) / fsum(w) filter (status = 0) as actual,
    coalesce(fsum(w * {{ expected }}) filter (status = 0) / fsum(w) filter (status = 0), fsum(w * {{ expected }}) / fsum(w)) as expected
from log_rows
where day is not null and (status = 0 or status >= {{ first_pending }})
group by all
order by all
