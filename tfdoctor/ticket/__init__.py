"""The support attachment: redaction, the zip, and the text for TensorFlow's issue form."""
