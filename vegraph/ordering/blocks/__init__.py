"""The dynamic program over blocks, which proves a cost least, and mends orderings that come close."""
