"""The text engine: terms, passages, queries, ranking and the verdict. It knows no feature."""
