"""Public data, and the UK Biobank preset."""
