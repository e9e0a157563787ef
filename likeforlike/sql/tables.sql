-- One row for each table and view of a database, with its columns.
select table_schema, table_name, list(column_name order by ordinal_position) as columns
from information_schema.columns
where table_catalog = {{ database | literal }}
group by table_schema, table_name
order by table_schema, table_name
