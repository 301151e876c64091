"""Collision detection: which points and shapes are near the ground, or near each other."""
