"""The panels of the Preferences page, a file each."""
