"""This package models JavaScript frameworks and routers.

A framework's module gives the evaluator stand-ins for its API (`runtime`, `web`, `node`), and sends each request
through the project's own middleware. What that does to the headers is a list of `HeaderWrite`s.
"""
