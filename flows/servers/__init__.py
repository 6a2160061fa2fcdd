"""Starts, finds and stops the two servers: the web app and a store's own Prefect server."""
