"""The process as a whole: late settings, errors and crashes."""
