"""Does the theory cover a user's model, and how many members does it need?"""
