"""How the pump and the person respond to glucose, as learnt from their log."""
