"""The Parquet store and its DuckDB views."""
