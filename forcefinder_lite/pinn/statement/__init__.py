"""What a user states: domain, operator and boundary conditions."""
