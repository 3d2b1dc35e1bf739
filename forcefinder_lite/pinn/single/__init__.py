"""`search`: one eigenpair under a loss of the user's choosing."""
