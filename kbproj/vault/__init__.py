"""The vault: its index, its write guard and its own check."""
