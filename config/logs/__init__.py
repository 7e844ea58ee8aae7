"""The server's log: what is kept out of it, and its JSON form."""
