"""Results in words, and as pages. Nothing here computes one."""
