"""The facts of a run: their types, their writer and their reader."""
