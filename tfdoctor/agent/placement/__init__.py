"""Which device each op ran on."""
