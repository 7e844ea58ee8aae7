"""What every page, form, admin and API view is built from."""
