-- One row of one period, under internal names. Nothing after this query handles a name of the user's.
with named as (
    select
        ({{ y }})::double as raw_y,
        ({{ p }})::double as raw_p,
        {{ decision }} as raw_d,
        {{ probabilities or "null::double[]" }} as probabilities,
        {{ weight }} as weight,
        {{ exposure }} as exposure,
        {{ day }} as day,
        {{ hour }} as hour,
        {{ immature }} as immature,
        {{ not_yet_known }} as not_yet_known,
        ({{ delay }})::double as delay,
        {{ cluster }} as cluster,
        {{ id }} as id,
        {{ version }} as version
        {% for expression in features %}
        , {{ expression }} as f{{ loop.index0 }}
        {% endfor %}
    from {{ relation }}
),

judged as (
    select
        *,
        case
            {% for condition in faults %}
            when {{ condition }} then {{ loop.index }}
            {% endfor %}
            else 0
        end::utinyint as status
    from named
)

select
    {{ is_current }} as current,
    status,
    case when status = 0 then raw_y / exposure end as y,
    raw_p / exposure as p,
    raw_d::double as d,
    {{ "case when status = 0 then probabilities[raw_y::int + 1] end" if probabilities else "null" }}::double as q,
    weight * exposure as w,
    case when not (immature or not_yet_known) then raw_y / exposure end as outcome,
    case when status = 0 then delay end as delay,
    * exclude (status, delay, raw_y, raw_p, raw_d, weight, immature, not_yet_known)
from judged
