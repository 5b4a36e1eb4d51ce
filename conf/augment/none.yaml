# Samples as they are.
