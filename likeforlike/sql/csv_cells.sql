-- One row for each line of data in a CSV file, as trimmed text.
{% from "tidy_text.sql" import tidied %}
with cells as (
    select
    {% for name in header %}
        {{ tidied("c" ~ loop.index0) }} as c{{ loop.index0 }}{{ "," if not loop.last }}
    {% endfor %}
    from read_csv(
        {{ path | literal }},
        columns = { {% for name in header %}c{{ loop.index0 }}: 'varchar'{{ ", " if not loop.last }}{% endfor %} },
        header = true, auto_detect = false, delim = {{ delimiter | literal }}, quote = '"', escape = '"',
        max_line_size = {{ longest }}, rejects_table = '{{ rejects }}', rejects_scan = '{{ rejects }}_scan'
    )
)

-- A delimiter at the end of each line does not make a column.
select {% for name in (header if header[-1] else header[:-1]) %}c{{ loop.index0 }} as {{ (name or "column " ~ loop.index) | name }}{{ ", " if not loop.last }}{% endfor %}

from cells
-- A row with nothing after its first cell is a note, and one that repeats the header comes from joining files.
where coalesce({% for name in header %}{{ "null" if loop.first and header | length > 2 else "c" ~ loop.index0 }}, {% endfor %}null) is not null
    and not ({% for name in header[:20] %}c{{ loop.index0 }} is not distinct from {{ (name or none) | literal }} and {% endfor %}true)
