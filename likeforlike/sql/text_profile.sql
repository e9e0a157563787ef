-- One row: for each text column, its longest cell and which of the traits asked about it has.
{% macro trait(name, cell) -%}
{% if name == "not_plain" %}
count({{ cell }}) > count(try_cast({{ cell }} as double)) or bool_or(contains({{ cell }}, '_'))
    or bool_or({{ cell }} >= '0/' and {{ cell }} < '1') {# a leading zero #}
{%- elif name == "many_values" %}
approx_count_distinct({{ cell }}) > 100
{%- elif name == "trailing_zero" %}
bool_or({{ cell }} like '%._%0')
{%- elif name == "point" %}
bool_or(contains({{ cell }}, '.'))
{%- elif name == "point_is_decimal" %}
bool_or(contains({{ cell }}, '.') and {{ cell }} not like '%.___')
{%- endif %}
{%- endmacro %}
select
{% for cell, names in asked.items() %}
    coalesce(max(strlen({{ cell }})), 0),
    [{% for name in names %}case when {{ trait(name, cell) }} then '{{ name }}' end, {% endfor %}null]{{ "," if not loop.last }}
{% endfor %}
from {{ relation }}
