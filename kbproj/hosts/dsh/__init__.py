"""Everything that faces DSH: the plugin, its installer, and the sidecar that it starts."""
