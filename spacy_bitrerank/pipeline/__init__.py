"""All that touches a Doc: components, extension attributes, corpus readers, scorers."""
