"""The printed report of a glucose explanation, and the parts of it that the page shows too."""
