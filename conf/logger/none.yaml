# The run folders and the report only.
