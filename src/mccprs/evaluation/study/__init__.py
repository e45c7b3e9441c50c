"""A study's comparisons, their predictions, and the result tables that follow from those."""
