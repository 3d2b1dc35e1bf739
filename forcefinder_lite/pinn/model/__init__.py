"""The network, and a problem's equations as rows to apply to it."""
