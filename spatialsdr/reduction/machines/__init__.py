"""Principal support vector machines, and their solver."""
