"""The optimal control problem: its model, costs, constraints, gaits and settings."""
