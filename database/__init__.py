"""What makes SQLite and PostgreSQL behave alike. No models."""
