"""The Python client, which joins the store to the models."""
