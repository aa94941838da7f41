"""Model ASP.NET Core: its middleware, MVC, Razor Pages and Blazor, with NetEscapades and NWebsec."""
