"""Finding what was said and run in past turns, and who changed a file."""
