"""Judging another implementation: vectors, runner, adapter and `verify`."""
