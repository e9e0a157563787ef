-- One row for each period, group and cell: the weighted sums of some ingredients, over scored rows.
-- A metric that needs more than totals adds a branch for its cells.
{% for cell, parts in parts_by_cell.items() %}
select
    current,
    {{ group }} as grouped,
    case when status = 0 or {{ loop.first }} then {{ cell }} end::double as cell,
    {{ loop.index0 }} as branch,
    count(*) as rows,
    count(*) filter (status = 0) as scored,
    coalesce(fsum(w) filter (status = 0), 0) as weight
    {% for part in parts %}
    , {{ "fsum(case when status = 0 then w * coalesce(" ~ part ~ ", 'nan'::double) else 0 end)" if part else "0" }}::double as sum{{ loop.index0 }}
    {% endfor %}
from (select *, {{ score_rank }} as score_rank from log_rows)
group by all
{{ "union all" if not loop.last }}
{% endfor %}
