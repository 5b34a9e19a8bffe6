"""Typed log entries: spooled by the code under test, encoded and sent by the supervisor."""
