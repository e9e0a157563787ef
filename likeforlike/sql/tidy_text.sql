{# A cell without its padding, with its accents composed, and null if it is empty. That is slow, and few cells need it. #}
{% macro tidied(cell) -%}
case when {{ cell }} < '!' or suffix({{ cell }}, ' ') or suffix({{ cell }}, chr(9)) or strlen({{ cell }}) > length({{ cell }})
    then nullif(trim(nfc_normalize({{ cell }}), ' ' || chr(9) || chr(160)), '') else {{ cell }} end
{%- endmacro %}
