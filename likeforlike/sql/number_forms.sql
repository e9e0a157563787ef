-- One row: how many cells of a text column hold something, and how many of those read as each kind of value.
with cells as (
    select {{ column }} as cell, count(*) as rows
    from {{ relation }}
    where lower({{ column }}) not in {{ missing_words | literal }}
    group by cell
),

readings as (
    select cell, rows, {{ with_point }} as with_point, {{ with_comma }} as with_comma from cells
)

select
    coalesce(sum(rows), 0) as filled,
    coalesce(sum(rows) filter (with_point is not null), 0) as with_point,
    coalesce(sum(rows) filter (with_comma is not null), 0) as with_comma,
    min(cell) filter (with_point <> with_comma) as ambiguous,
    coalesce(bool_or(regexp_full_match(cell, '-?[1-9]\d{0,2}')), false) as has_bare_integers,
    min(cell) filter (with_point is null) as not_with_point,
    min(cell) filter (with_comma is null) as not_with_comma,
    coalesce(bool_and(lower(cell) in ('true', 'false')), false) as is_boolean,
    coalesce(bool_and(regexp_matches(cell, '^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(T|\b)')), false) as is_time,
    coalesce(bool_or(regexp_matches(cell, '^0\d+$')), false) as has_leading_zero,
    -- 1.9 beside 1.10 is a version: a number would be written to the same places throughout, or without the zero.
    count(*) <= 50 and coalesce(bool_or(regexp_matches(cell, '^\d+\.[1-9]\d*0$')), false) as has_trailing_zero,
    count(distinct length(split_part(cell, '.', 2))) filter (contains(cell, '.')) > 1 as has_uneven_places
from readings
