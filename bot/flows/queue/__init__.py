"""Events: taking them in, finding what they concern, and working through them."""
