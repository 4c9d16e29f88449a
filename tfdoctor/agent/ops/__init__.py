"""The times of single ops and of tf.data stages. Nothing here starts unless `run --ops` asks for it."""
