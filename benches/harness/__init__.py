"""Runs the interpreter and its peers in turn, and sets each figure beside its target."""
