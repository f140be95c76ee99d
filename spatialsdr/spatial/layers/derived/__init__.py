"""Sources that work new layers out of other layers and of shapes."""
