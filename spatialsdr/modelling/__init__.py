"""From a survey, by a recipe, to a model."""
