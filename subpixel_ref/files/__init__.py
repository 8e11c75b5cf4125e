"""Images in; results, exports and pictures out; batches."""
