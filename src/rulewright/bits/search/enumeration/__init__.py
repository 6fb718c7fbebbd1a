"""Enumerative synthesis: a bottom-up bank of small terms, combined with a top-down search from the outputs."""
