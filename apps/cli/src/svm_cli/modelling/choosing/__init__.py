"""What training chooses by held-out scores: the split, the columns and the machine."""
