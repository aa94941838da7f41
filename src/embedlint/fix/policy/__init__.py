"""Works out the narrowest Permissions-Policy for each site, and writes it."""
