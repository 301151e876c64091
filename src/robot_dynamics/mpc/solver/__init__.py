"""The solver: multiple-shooting SQP with a Riccati sweep, as machine code."""
