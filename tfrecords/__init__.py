"""Padded TFRecords of token ids: schema, sharded writer and tf.data reader. Numbers only."""
