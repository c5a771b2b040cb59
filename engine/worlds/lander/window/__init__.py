"""The best change within a window: the scene that `explain` searches and the policy learns on."""
