"""From a data file to labelled rows of numbers."""
