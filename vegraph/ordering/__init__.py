"""Ways to choose an ordering, and bounds on the best one."""
