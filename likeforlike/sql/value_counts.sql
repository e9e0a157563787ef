-- One row for each period and value of a number. Many values are merged into about 8,000 narrow bins.
select
    current,
    case when abs({{ key }}) < {{ huge }} then {{ bin }} when {{ key }} is not null then {{ non_finite }} end as bin,
    count(*) as rows,
    sum({{ key }}) as total
from {{ relation }}
group by all
