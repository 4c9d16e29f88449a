"""Calculations on a recording that several rules or tables share."""
