"""DuckDB and the stores: running SQL, keeping fits and values, and publishing."""
