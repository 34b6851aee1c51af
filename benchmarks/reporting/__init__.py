"""Turns the JSON lines of the benchmark programs into tables and charts."""
