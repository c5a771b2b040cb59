"""Readers of glucose logs, a file a format. Each fills a `Log`; `assembly` makes the episode of them."""
