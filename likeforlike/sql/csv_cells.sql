-- One row for each line of data in a CSV file, as trimmed text.
with cells as (
    select nullif(trim(columns(*), ' ' || chr(9) || chr(160)), '')
    from read_csv(
        {{ path | literal }},
        columns = { {% for name in header %}c{{ loop.index0 }}: 'varchar'{{ ", " if not loop.last }}{% endfor %} },
        header = true, auto_detect = false, delim = {{ delimiter | literal }}, quote = '"', escape = '"',
        max_line_size = {{ longest }}, rejects_table = '{{ rejects }}', rejects_scan = '{{ rejects }}_scan'
    )
)

select {% for name in header %}c{{ loop.index0 }} as {{ (name or "column " ~ loop.index) | name }}{{ ", " if not loop.last }}{% endfor %}

from cells
-- A row with nothing after its first cell is a note, and one that repeats the header comes from joining files.
where coalesce({% for name in header %}{{ "null" if loop.first and header | length > 2 else "c" ~ loop.index0 }}, {% endfor %}null) is not null
    and not ({% for name in header[:20] %}c{{ loop.index0 }} is not distinct from {{ (name or none) | literal }} and {% endfor %}true)
