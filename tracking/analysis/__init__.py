"""The statistics behind the pages. They are plain Python, which keeps an idle server small."""
