"""The kinds of measurement. Each returns a time and its proof for every contender."""
