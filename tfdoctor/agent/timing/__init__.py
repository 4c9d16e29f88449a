"""Where the time goes: the phases, and the everyday causes of slowness."""
