"""Prefect's server, schedules, artifacts and alerts."""
