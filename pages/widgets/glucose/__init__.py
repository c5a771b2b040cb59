"""The glucose page's panels, a file each."""
