"""Caches stages under keys, and an explainer's runs in tiles of rows by runs."""
