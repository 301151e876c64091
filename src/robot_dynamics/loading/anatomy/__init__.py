"""A robot's anatomy and standing pose, found from geometry. Names play no part."""
