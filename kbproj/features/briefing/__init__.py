"""The briefing: what a new session is told of the work that earlier ones left open."""
