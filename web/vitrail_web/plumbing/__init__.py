"""What API routes are built from: one decorator, a file field, body limits and downloads."""

from vitrail_web.plumbing.bodies import Upload, image_body, list_body
from vitrail_web.plumbing.downloads import download
from vitrail_web.plumbing.operations import ApiBlueprint

__all__ = ["ApiBlueprint", "Upload", "download", "image_body", "list_body"]
