"""Gymnasium's continuous LunarLander: exact in Box2D, and fast on a flight model."""
