"""One thin file per stage: read from the lake, call the library, write to the lake."""
