"""The commands `submit` and `shell`."""
