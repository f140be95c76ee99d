"""The index model: directions and a smooth link, fitted together by likelihood."""
