"""Starts the script and watches it from outside."""
