"""Readers of lander episodes, a file a format."""
