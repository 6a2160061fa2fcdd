"""Keeps audits in a Parquet store, and reads them through DuckDB views."""
