"""Showing a folder's project, joining two, and switching kbproj off in one."""
