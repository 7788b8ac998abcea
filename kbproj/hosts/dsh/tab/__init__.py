"""The data behind the Knowledge tab: one module for each of the scripts in `plugin/tab/`."""
