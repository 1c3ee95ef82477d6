"""What the end-to-end tests share, beyond the sandbox in tools/."""
