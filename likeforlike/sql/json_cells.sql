-- One row for each record of a JSON file, with its scalars as trimmed text.
{% from "tidy_text.sql" import tidied %}
select
{% for name in names %}
    {{ name | name if name in nested else tidied(name | name) }} as {{ (name | trim or "unnamed") | name }}{{ "," if not loop.last }}
{% endfor %}
from read_json(
    {{ options }},
    columns = { {% for name in names %}{{ name | literal }}: {{ nested.get(name, "varchar") | literal }}{{ ", " if not loop.last }}{% endfor %} }
)
