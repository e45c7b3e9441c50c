"""Course material, generated from the book's own notebooks."""
