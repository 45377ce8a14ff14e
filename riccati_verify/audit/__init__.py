"""The pytest plugin, the suite that it runs, and stress campaigns."""
