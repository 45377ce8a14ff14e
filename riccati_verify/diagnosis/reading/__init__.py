"""From a user's files or arrays to a model. Whatever could be read in two ways is refused, with the cause."""
