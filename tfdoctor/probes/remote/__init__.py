"""Probes that run in the interpreter under diagnosis. Python 3.7, and nothing but what they examine.

Each has `probe(writer, *arguments)`, and writes events as it goes, so a crash loses only the rest.
"""
