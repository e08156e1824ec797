"""A study's findings, tables, page and dashboard."""
