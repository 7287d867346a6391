"""The names of version 0.1.0, for programs that were written against them. rto itself uses none of them."""
