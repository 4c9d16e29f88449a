"""One module for each family of tables."""
