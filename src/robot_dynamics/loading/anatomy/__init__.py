"""Legs, feet, wheels, forward and a standing pose, found from geometry. Names play no part."""
