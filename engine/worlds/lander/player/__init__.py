"""A flight and its counterfactual in motion: in the browser, or as a GIF."""
