"""The smoothing methods: one SQL file each, listed in the registry."""
