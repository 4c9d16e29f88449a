"""Graphs, sessions, and their runs."""
