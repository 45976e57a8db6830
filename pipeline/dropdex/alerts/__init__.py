"""Alerts: their text, when a channel needs a notification, and how that is sent."""
