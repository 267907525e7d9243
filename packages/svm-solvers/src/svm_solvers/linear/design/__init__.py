"""The data of a linear machine: how it is stored, read by compiled loops, and multiplied."""
