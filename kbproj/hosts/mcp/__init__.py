"""Serves the tools to other agents, over the Model Context Protocol."""
