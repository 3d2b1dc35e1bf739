"""The trainer, and the widening that confirms what it finds."""
