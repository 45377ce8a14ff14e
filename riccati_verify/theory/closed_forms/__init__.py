"""Our closed forms and reduced recursions, which stand in for the paper's filters at large sizes."""
