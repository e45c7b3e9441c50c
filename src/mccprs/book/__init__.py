"""From notebooks to the rendered book. Needs the `book` extra."""
