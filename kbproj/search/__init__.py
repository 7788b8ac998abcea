"""Search with citations, and a verdict on whether anything was found."""
