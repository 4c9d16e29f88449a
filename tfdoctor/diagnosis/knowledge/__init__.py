"""What tfdoctor knows about TensorFlow and CUDA. Check it against each new release of those."""
