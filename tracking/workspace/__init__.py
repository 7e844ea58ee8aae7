"""What a page of charts shows, apart from how it is drawn."""
