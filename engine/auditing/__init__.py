"""Auditing: explaining every episode of a folder or a dataset."""
