"""`leadline run`: puts the parts together, starts them and stops them."""
