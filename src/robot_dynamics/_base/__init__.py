"""What every package needs: types, files, archives, settings, and running users' code."""
