"""One folder a feature, each with its operations, tools and commands. `app/features.py` says how they plug in."""
