"""This package models what a browser does with a response. Its functions are pure."""
