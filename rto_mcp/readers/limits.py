"""The largest input that is read. Anything over a limit is refused before it costs much time or memory."""

MB = 2**20

MAX_FILE = 2048 * MB
MAX_LINE = 64 * MB
MAX_DOCUMENT = 256 * MB  # a file that has to be parsed whole
MAX_BLANK_LINES = 1_000_000
MAX_TEXT_LINES = 5_000_000  # of Markdown
MAX_NESTING = 200
MAX_EXPANSION = 200  # times its packed size, for compressed input that unpacks to more than MAX_LINE
