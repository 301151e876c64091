"""Reading OCS2's .info files."""
