"""Work that spans the other apps."""
