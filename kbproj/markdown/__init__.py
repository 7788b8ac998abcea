"""Markdown as people save it, and `SyncedFile`: a file that they and kbproj both edit."""
