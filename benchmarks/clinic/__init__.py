"""A virtual clinic: people on pens, pumps and closed loops, the logs that they keep, and the truth.

Nothing here runs on the twin or the engine's kernel. Sorensen's physiology and the zone MPC are held out:
no part of the twin was trained or tuned on them.
"""
