"""Gives reasons for every row of a table, without holding the table in memory."""
