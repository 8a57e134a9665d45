"""What the driver and the workers both need: how programs and elements pass between them."""
