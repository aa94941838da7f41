"""This package models proxies that serve no files: each request goes on to one of several targets."""
