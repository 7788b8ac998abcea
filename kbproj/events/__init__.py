"""Typed events: one vocabulary over DSH's log formats, and kbproj's own."""
