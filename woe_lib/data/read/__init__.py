"""Reads files, queries and workbooks as tables of cells."""
