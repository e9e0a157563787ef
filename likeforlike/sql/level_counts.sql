-- One row for each common level, one for missing values, and one each for the rare levels and the rare new ones.
with counted as (
    select {{ key }} as level, count(*) filter (not current) as reference, count(*) filter (current) as today
    from {{ relation }}
    group by level
),

common as (
    select level
    from counted
    where greatest(reference, today) >= {{ min_rows }} and level is not null
    order by reference + today desc, level
    limit {{ max_levels }}
)

select
    common.level,
    case when counted.level is null then 'missing' when common.level is not null then 'common'
        when reference > 0 then 'rare' else 'new' end as kind,
    sum(reference)::bigint as reference,
    sum(today)::bigint as today
from counted
left join common on common.level = counted.level
group by all
order by kind, sum(reference + today) desc, common.level
