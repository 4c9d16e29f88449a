"""Diagnosis from inside the program: `tfdoctor.watch()` and the IPython extension."""
