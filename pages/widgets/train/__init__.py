"""The panels of the Train page, a file each."""
