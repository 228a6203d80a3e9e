"""The public face: `Deck`, its async twin, and the bridge between them."""
