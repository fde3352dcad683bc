"""Periods in series of visits, and the habits that they show."""
