"""Sections 2 and 4.1, and Appendix A: the filter without localization."""
