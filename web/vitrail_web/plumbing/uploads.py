"""Where the files of a multipart request wait while it is answered."""

import io
from typing import IO

from flask import Request

from vitrail import disk
from vitrail_web.current import current_context
from vitrail_web.plumbing.bodies import MIB, image_body


class UploadRequest(Request):
    def _get_file_stream(
        self,
        total_content_length: int | None,
        content_type: str | None,
        filename: str | None = None,
        content_length: int | None = None,
    ) -> IO[bytes]:
        """Images are read whole anyway, so they wait in memory when the disk has no room."""
        size = total_content_length or self.max_content_length or MIB
        is_bounded = (self.max_content_length or MIB) <= image_body(current_context().settings, 2).multipart
        if is_bounded and disk.room(disk.temporary_folder()) < 2 * size:
            return io.BytesIO()
        return disk.SpooledFile(MIB // 2)
