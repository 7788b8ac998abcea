"""Reducers, checkpoints and catch-up. Nothing here knows a particular projection."""
