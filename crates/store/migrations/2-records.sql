-- Durable state that is not history. docs/storage.md lists the shelves.

CREATE TABLE records (
    shelf BIGINT NOT NULL,
    name_key {key} NOT NULL,
    subject_key {key} NOT NULL,
    at BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (shelf, name_key)
);
CREATE INDEX records_by_time ON records (shelf, at, name_key);
CREATE INDEX records_by_subject ON records (shelf, subject_key, at, name_key);
