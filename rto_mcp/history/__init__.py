"""What keeps happening across many sessions."""
