"""Markdown both ways: projections out, hand edits in."""
