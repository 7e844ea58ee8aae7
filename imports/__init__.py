"""`import_mlflow`: a reader for each kind of source gives plain records, and one writer stores them."""
