"""The Subtype dock."""
