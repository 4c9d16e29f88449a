"""Thread pools and their settings."""
