"""What evaluation writes: tables for scripts and DVC, and a page for people."""
