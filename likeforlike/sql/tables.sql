-- One row for each table and view of a database, with its columns.
select table_schema, table_name, table_type = 'VIEW' as is_view, list(column_name order by ordinal_position) as columns
from information_schema.tables
join information_schema.columns using (table_catalog, table_schema, table_name)
where table_catalog = {{ database | literal }}
group by table_schema, table_name, is_view
order by table_schema, table_name
