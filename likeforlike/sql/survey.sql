-- One row: a fingerprint of the rows, the longest value of each text column, and each segment's number of values.
select
    sum({{ key }})::varchar as fingerprint,
    [{% for text in texts %}coalesce(max(strlen({{ text }})), 0){{ ", " if not loop.last }}{% endfor %}] as longest,
    [{% for segment in segments %}approx_count_distinct({{ segment }}){{ ", " if not loop.last }}{% endfor %}] as distinct_values
from log_rows
