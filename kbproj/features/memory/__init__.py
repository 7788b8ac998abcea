"""Long-term memory: facts for every session of a user, a project or a team."""
