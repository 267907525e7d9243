"""How the work of one large fit divides among cores, and among the processes of a cluster."""
