"""Loss, metrics and decoding for each kind of target."""
