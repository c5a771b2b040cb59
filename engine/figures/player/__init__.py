"""A flight and its counterfactual in motion: in the browser, as a page of its own, or as a GIF."""
