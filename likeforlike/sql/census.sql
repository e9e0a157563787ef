-- One row for each period and status.
select
    current,
    status,
    count(*) as rows,
    max(day) as last_day,
    min(p) as lowest_score,
    max(p) as highest_score,
    bool_or(p > 0 and p < 1) as has_probabilities
from log_rows
group by current, status
