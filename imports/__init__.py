"""The imports: a reader for each kind of source gives plain records, and a writer stores them."""
