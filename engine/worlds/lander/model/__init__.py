"""The flight model in Numba, which steers both searches. Nothing that it flies is shown."""
