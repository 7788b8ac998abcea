"""Care of the log: importing, replaying, rebuilding, looking into it, mending it and erasing from it."""
