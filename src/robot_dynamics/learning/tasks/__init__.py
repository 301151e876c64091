"""The tasks, and what their methods are given."""
