"""The parts of the repair page."""
