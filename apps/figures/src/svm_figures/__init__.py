"""Draws the figures of the guide, and runs the classic mistakes."""
