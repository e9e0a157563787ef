-- One row for each id that both periods scored, up to a limit, with the number of such ids.
-- There are none unless the outcomes agree, since otherwise an id names a customer and not a case.
with pairs as (
    select
        today.id, today.w, today.day, hash(coalesce(today.cluster, today.id)) as cluster, today.y, before.y as y0,
        before.p as p0, before.d as d0, before.q as q0, today.p as p1, today.d as d1, today.q as q1
    from log_rows as today
    join log_rows as before on before.id = today.id
    where today.current and not before.current and today.status = 0 and before.status = 0
),

whole as (
    select
        count(*) as pairs,
        bool_and(y = y0) or (avg((y = y0)::int) > 0.99 and nullif(corr(y, y0), 'nan') > 0.99) as agree
    from pairs
)

select * exclude (id, y0, agree)
from pairs, whole
where agree
order by hash(id), p0, p1
limit {{ limit }}
