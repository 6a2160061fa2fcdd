"""Manages Prefect's server, schedules and artifacts, and sends alerts."""
