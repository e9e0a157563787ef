-- One row for each id: the last outcome known by the cut-off, and whether another contends with it.
with known as (
    select
        -- An id that came back through a spreadsheet still has the apostrophe that kept it from being a formula.
        -- One that came through a column of floats has gained a decimal point.
        regexp_replace(regexp_replace({{ id }}, '^''([=+@-])', '\1'), {{ "'\\.0+$'" if is_number else "'^$'" }}, '') as id,
        {{ outcome | name }} as outcome,
        {{ known_at }} as known_at
    from {{ relation }}
    where {{ outcome | name }} is not null and not {{ not_yet_known }}
),

latest as (
    select *
    from known
    where id is not null
    qualify known_at is not distinct from max(known_at) over (partition by id)
)

select id, min(outcome) as outcome, min(known_at) as known_at, min(outcome) <> max(outcome) as contested
from latest
group by id
