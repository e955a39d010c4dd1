"""`krtod serve`: a JSON endpoint and a page around one pipeline."""
