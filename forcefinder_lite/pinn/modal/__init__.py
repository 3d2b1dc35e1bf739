"""`solve`: many modes at once, their checks, and their FRFs."""
