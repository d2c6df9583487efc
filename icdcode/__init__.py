"""Assigns ICD codes to clinical notes and shows the words behind each code."""

import os

# TensorFlow and Keras read these when first imported, which every module here does lazily.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
