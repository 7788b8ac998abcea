"""Tasks: a hand-off document for each piece of work, kept up to date by kbproj, the model and people."""
