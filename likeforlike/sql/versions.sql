-- One row for each model version, with when it was first and last seen.
select
    {{ version }} as version,
    epoch(min({{ time }})::timestamptz) as first_seen,
    epoch(max({{ time }})::timestamptz) as last_seen
from {{ relation }}
where {{ condition }} and {{ version }} is not null and {{ time }} is not null
group by all
