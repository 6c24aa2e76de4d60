"""Trials, their storage, and the loop that runs them. Everything with an effect is here."""
