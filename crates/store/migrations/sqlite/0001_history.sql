-- docs/storage.md describes each table and blob. Times are epoch milliseconds.
-- Names are bytes, so that no collation can make two of them equal.

CREATE TABLE clusters (
    id INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,
    epoch BIGINT NOT NULL
);

CREATE TABLE frames (
    cluster_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (cluster_id, seq)
);

CREATE TABLE checkpoints (
    cluster_id INTEGER PRIMARY KEY,
    seq BIGINT NOT NULL,
    body BLOB NOT NULL
);

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    cluster_id BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    group_name BLOB NOT NULL,
    topic BLOB NOT NULL,
    block INTEGER NOT NULL,
    last_at BIGINT NOT NULL,
    UNIQUE (cluster_id, kind, group_name, topic, block)
);

CREATE TABLE segments (
    id INTEGER PRIMARY KEY,
    cluster_id BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    polls BIGINT NOT NULL,
    times BLOB,
    UNIQUE (cluster_id, first_seq)
);
CREATE INDEX segments_by_time ON segments (cluster_id, last_at, first_at, polls);

CREATE TABLE chunks (
    segment_id BIGINT NOT NULL,
    series_id BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (segment_id, series_id)
);

CREATE TABLE rollups (
    series_id BIGINT NOT NULL,
    step BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (series_id, step, ends_at)
);
CREATE INDEX rollups_by_time ON rollups (ends_at);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    cluster_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    group_name BLOB,
    body BLOB NOT NULL
);
CREATE INDEX events_by_time ON events (cluster_id, at);
CREATE INDEX events_by_group ON events (cluster_id, group_name, at);
