"""Glucose units, at the path that programs import them from."""
