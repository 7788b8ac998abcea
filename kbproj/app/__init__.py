"""Each operation, once. The CLI, the tools, /kb and the tab all call these."""
