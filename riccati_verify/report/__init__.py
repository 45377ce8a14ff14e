"""A record rendered as terminal text, Markdown and HTML."""
