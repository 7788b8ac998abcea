"""The format of a task document: reading it, writing it, and taking in what a person changed."""
