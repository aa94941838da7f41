"""Model Go programs that use net/http, chi, gorilla/mux, gin, echo or Fiber."""
