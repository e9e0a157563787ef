-- One row for each row that enters the sample or, where rows repeat, for each distinct one.
-- A key depends on its row's content alone, so neither row order nor thread count changes the sample.
with keyed as not materialized (
    select *, (key & 4294967295) / 4294967296.0 as luck, {{ chance }} as chance
    from (select *, {{ key }} as key from log_rows)
),

chosen as (
    {% if rows_repeat %}
    select distinct * exclude (outcome, version)
    from keyed
    join (
        select key, count(*) as copies from keyed group by key having min(luck) < count(*) * min(chance)
    ) using (key)
    {% else %}
    select *, 1 as copies from keyed where luck < chance
    {% endif %}
)

select
    key,
    hash({{ inputs | join(", ") }}) as input_key,
    copies,
    chance,
    luck,
    current,
    status,
    {% for column in numbers %}
    case when abs({{ column }}) < {{ huge }} then {{ column }}::double else 'nan'::double end as {{ column }},
    {% endfor %}
    {% for place in range(classes) %}
    coalesce(probabilities[{{ place + 1 }}], 'nan'::double) as chance{{ place }},
    {% endfor %}
    {% for column in texts %}
    case when strlen({{ column }}) > {{ length }} then left({{ column }}, {{ length }}) || hash({{ column }}) else {{ column }} end as {{ column }},
    {% endfor %}
    -- Rows without a time are dealt over many days, which share nothing.
    coalesce(day, (key % 997)::int) as day,
    case when cluster is null then key else hash(cluster) end as cluster,
    id
from chosen
