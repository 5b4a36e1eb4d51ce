"""A reader for each kind of keypoint file. Each gives `Detections`."""
