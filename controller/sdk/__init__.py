"""Declarations: what an operator is made of. `controller` exports the public part."""
