-- One row for each period, group and cell, with scored rows apart: the weighted sums of some ingredients.
-- A metric that needs more than totals adds a branch for its cells.
{% for cell, parts in parts_by_cell.items() %}
select
    current,
    {{ group }} as grouped,
    status = 0 as is_scored,
    {{ cell if loop.first else "(" ~ cell ~ ")::double" }} as cell,
    {{ loop.index0 }} as branch,
    count(*) as rows
    {% for part in parts %}
    , {{ "fsum(case when status = 0 then w * " ~ part ~ " else 0 end)" if part else "0" }}::double as sum{{ loop.index0 }}
    {% endfor %}
from (select *, {{ score_rank }} as score_rank from log_rows)
{{ "where status = 0" if not loop.first }}
group by all
{{ "union all" if not loop.last }}
{% endfor %}
