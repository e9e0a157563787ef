-- One row for each distinct row that enters the sample.
-- A key depends on its row's content alone, so neither row order nor thread count changes the sample.
with keyed as not materialized (
    select *, {{ key }} as key from log_rows
),

chosen as (
    select key, count(*) as copies, min({{ chance }}) as chance, (key % 4294967296) / 4294967296.0 as luck
    from keyed
    group by key
    having luck < copies * chance
)

select
    key,
    copies,
    chance,
    luck,
    current,
    status,
    {% for column in numbers %}
    case when abs({{ column }}) < {{ huge }} then {{ column }}::double else 'nan'::double end as {{ column }},
    {% endfor %}
    {% for column in texts %}
    case when strlen({{ column }}) > {{ length }} then left({{ column }}, {{ length }}) || hash({{ column }}) else {{ column }} end as {{ column }},
    {% endfor %}
    -- Rows without a time are dealt over many days, which share nothing.
    coalesce(day, (key % 997)::int) as day,
    case when cluster is null then key else hash(cluster) end as cluster,
    id
from keyed
join chosen using (key)
group by all
