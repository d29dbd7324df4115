"""Trunk's history as one HTML page."""
