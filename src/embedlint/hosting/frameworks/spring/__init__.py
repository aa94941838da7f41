"""Model Spring: servlet filters, MVC, Boot and Spring Security."""
