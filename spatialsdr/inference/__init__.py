"""Questions asked of a scene or a fit: how good, how many, how sure."""
