"""This package defines a host, and the parts from which servers, platforms and frameworks are modelled."""
