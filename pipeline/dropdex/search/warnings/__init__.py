"""Tells what a search could not see."""
