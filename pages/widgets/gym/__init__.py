"""The parts of the page for any environment."""
