CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL,
    setup TEXT NOT NULL,
    stamp TEXT NOT NULL,  -- changes with the file, its subagents, its reviews, the rules and its project's instructions,
                          -- and ends with `#` and a checksum of its rows
    error TEXT NOT NULL,
    UNIQUE (path, setup)
);

CREATE TABLE IF NOT EXISTS traces (
    id INTEGER PRIMARY KEY,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    source TEXT NOT NULL,
    origin TEXT NOT NULL,
    cwd TEXT NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    started TEXT,  -- ISO 8601, in UTC
    size INTEGER NOT NULL,
    instructions TEXT NOT NULL,
    digest TEXT NOT NULL,  -- JSON of digest.Digest
    row TEXT NOT NULL  -- JSON of summary.Row
);
CREATE INDEX IF NOT EXISTS traces_by_file ON traces (file);

CREATE TABLE IF NOT EXISTS anchors (
    trace INTEGER NOT NULL REFERENCES traces ON DELETE CASCADE,
    id TEXT NOT NULL,
    PRIMARY KEY (trace, id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS anchors_by_id ON anchors (id);
