"""The smallest change over a whole flight that brings the lander to rest on the pad."""
