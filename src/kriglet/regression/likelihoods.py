"""Measurements that are not the function plus normal noise."""
