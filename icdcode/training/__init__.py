"""The loop, the training data, word vectors and folds."""
