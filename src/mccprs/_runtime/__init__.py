"""The cache, parallel jobs, atomic outputs, and where things live."""
