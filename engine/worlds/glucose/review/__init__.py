"""The therapy review: a few changes of settings that would have helped over weeks, and causes, counted."""
