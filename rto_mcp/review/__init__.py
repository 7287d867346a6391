"""A reader goes over the outline of a run; rto checks what it finds, and keeps it."""
