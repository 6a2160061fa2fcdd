"""Files, queries and workbooks as tables of cells."""
