"""One module for each rule, with its thresholds and its explanation."""
