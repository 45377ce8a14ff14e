"""The code under test, and how it is called. These modules stay light, since its own process loads them."""
