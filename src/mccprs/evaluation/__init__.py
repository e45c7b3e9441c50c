"""Statistics on arrays. They know nothing of cohorts or of the cache."""
