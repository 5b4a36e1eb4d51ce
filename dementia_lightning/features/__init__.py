"""A recording as samples, each a set of named views."""
