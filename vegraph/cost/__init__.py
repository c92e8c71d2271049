"""What a plan will cost on this machine."""
