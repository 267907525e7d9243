"""A support vector machine on eight points, with every number shown."""
