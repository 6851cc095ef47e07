"""One module a label format, with its reader and its writer."""
