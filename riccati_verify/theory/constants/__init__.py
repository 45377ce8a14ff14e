"""Our explicit constants, where the paper says only that one exists. The manual derives each."""
