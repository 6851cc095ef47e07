"""`packhouse compare`: a paper's line-up and our default, on one split and one budget."""
