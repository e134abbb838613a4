"""The requests of a warm-up and a proof, for `builder seal` and for the agent alike."""
