"""This module defines the remedy that works for any unchecked item."""

ACCEPT_UNCHECKED = "accept this with an `embedlint: ignore[unchecked]` comment or in the baseline"
