-- One row for each of 4,096 buckets of row keys: its rows, its part of the fingerprint, and its longest texts.
select
    count(*) as rows,
    sum(key) as total
    {% for text in texts %}
    , coalesce(max(strlen({{ text }})), 0) as {{ text }}
    {% endfor %}
from (select *, {{ key }} as key from log_rows)
group by (key >> 52)::smallint
