"""This package models nginx, Apache and Caddy. What they share is at its top."""
