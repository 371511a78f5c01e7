"""One module per dataset layout, with its reader and its writer."""
