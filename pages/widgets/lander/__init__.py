"""The panels of the lander page, a file each."""
