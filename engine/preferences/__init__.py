"""What decision-makers value, recovered from their choices, and what they would do in a changed world."""
