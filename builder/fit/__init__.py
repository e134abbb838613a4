"""`builder fit`: whether a model starts on a card, by the memory profile of the real server."""
