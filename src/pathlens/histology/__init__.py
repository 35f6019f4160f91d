"""Image patches and the encoders that turn them into features."""
