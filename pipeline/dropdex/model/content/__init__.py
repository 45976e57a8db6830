"""What a document holds, from its reader's blocks to its edition."""
