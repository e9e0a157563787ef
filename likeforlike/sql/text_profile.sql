-- One row: for each text column, whether every cell is beyond doubt a plain number, whether any has a decimal point,
-- and the longest cell.
select
{% for column in columns %}
    [
        count({{ column }}) = count(try_cast({{ column }} as double))
            and not coalesce(bool_or({{ column }} like '0_%' and {{ column }} not like '0.%' or contains({{ column }}, '_')), false)
            and (approx_count_distinct({{ column }}) > 100 or not coalesce(bool_or({{ column }} like '%._%0'), false))
            and not coalesce(bool_and({{ column }} like '%.___') filter (contains({{ column }}, '.')), false),
        coalesce(bool_or(contains({{ column }}, '.')), false),
        coalesce(max(strlen({{ column }})), 0)
    ]{{ "," if not loop.last }}
{% endfor %}
from {{ relation }}
