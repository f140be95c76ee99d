"""Reruns of the published simulation tables, with the printed figures beside ours."""
