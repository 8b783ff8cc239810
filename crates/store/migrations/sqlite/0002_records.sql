-- Durable state that is not history. docs/storage.md lists the shelves.

CREATE TABLE records (
    shelf INTEGER NOT NULL,
    name BLOB NOT NULL,
    subject BLOB NOT NULL,
    at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (shelf, name)
);
CREATE INDEX records_by_time ON records (shelf, at);
CREATE INDEX records_by_subject ON records (shelf, subject, at);
