-- One row for each id that both periods scored, up to a limit, with the number of such ids.
with pairs as (
    select
        today.id, today.w, today.day, hash(coalesce(today.cluster, today.id)) as cluster, today.y,
        before.p as p0, before.d as d0, before.q as q0, today.p as p1, today.d as d1, today.q as q1
    from log_rows as today
    join log_rows as before on before.id = today.id and before.y = today.y
    where today.current and not before.current and today.status = 0 and before.status = 0
)

select * exclude (id), (select count(*) from pairs) as pairs
from pairs
order by hash(id), p0, p1
limit {{ limit }}
