"""Times Wide Margin beside its peers, with a proof of each answer."""
