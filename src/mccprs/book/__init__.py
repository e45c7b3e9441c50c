"""From notebooks to the rendered book. Needs the `book` extra."""

# The key, in an output's metadata, which tells the builder that it came from a Page.
MARK = "mccprs"
