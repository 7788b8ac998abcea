"""Search over the files of a workspace and the vault, with citations and a verdict."""
