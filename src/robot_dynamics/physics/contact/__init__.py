"""The constraint solver: contacts and joint limits, as rows for sequential impulses."""
