"""The stream, and the Keras layers that several models share."""
