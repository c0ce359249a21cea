"""A user's file in, a table out, and back."""
