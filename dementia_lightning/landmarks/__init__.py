"""Faces and poses: the models, following one person, and keypoint files."""
