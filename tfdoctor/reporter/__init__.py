"""One renderer for each format, each generic over tables and findings."""
