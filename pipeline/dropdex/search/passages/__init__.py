"""Makes hits of the ranked chunks."""
