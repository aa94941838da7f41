"""Model Ruby on Rails: its configuration, Rack middleware, routes and controllers."""
