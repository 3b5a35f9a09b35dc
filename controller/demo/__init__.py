"""A tour of the built-in operators, on a control plane of its own."""
