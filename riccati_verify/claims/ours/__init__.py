"""Claims on what is ours and not the paper's: explicit constants, closed forms and laws. They are counted apart."""
