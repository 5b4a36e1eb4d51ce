# A fixed number of epochs.
