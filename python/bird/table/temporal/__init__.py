"""Calendars, zones and spellings of dates and times."""
