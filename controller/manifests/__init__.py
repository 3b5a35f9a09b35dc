"""What follows from the declarations: CRDs, RBAC rules and webhook configurations."""
