"""Warpbook in a notebook."""
