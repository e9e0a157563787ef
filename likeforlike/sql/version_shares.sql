-- One row for each period and model version, commonest first: its share of the period's rows.
select current, left(version, 200) as version, count(*) / sum(count(*)) over (partition by current) as share
from log_rows
where version is not null
group by current, left(version, 200)
qualify row_number() over (partition by current order by count(*) desc, left(version, 200)) <= 20
order by share desc, version
