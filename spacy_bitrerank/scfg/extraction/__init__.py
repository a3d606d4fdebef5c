"""From aligned sentences and trees to a scored grammar."""
