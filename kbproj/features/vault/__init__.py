"""The vault: a folder of notes with an overview for the model, a guard on writes, and a check of its own."""
