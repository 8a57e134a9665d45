"""What runs in the workers, and in the clean process that forks them."""
