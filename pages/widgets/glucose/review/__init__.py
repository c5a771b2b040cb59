"""The Review and Next visit tabs."""
