"""Sections 3 and 4.2, and Appendix B: the localized filter."""
