-- docs/storage.md describes each table and blob, and src/sql/dialect.rs the types in braces.
-- Times are epoch milliseconds. Names are bytes, so that no collation can make two of them equal.

CREATE TABLE clusters (
    id {id},
    name_key {key} NOT NULL UNIQUE,
    name {bytes} NOT NULL
);

CREATE TABLE frames (
    cluster_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (cluster_id, seq)
);

CREATE TABLE checkpoints (
    cluster_id BIGINT NOT NULL PRIMARY KEY,
    seq BIGINT NOT NULL,
    body {bytes} NOT NULL
);

CREATE TABLE series (
    id {id},
    cluster_id BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    group_key {key} NOT NULL,
    topic_key {key} NOT NULL,
    block BIGINT NOT NULL,
    group_name {bytes} NOT NULL,
    topic {bytes} NOT NULL,
    last_at BIGINT NOT NULL,
    UNIQUE (cluster_id, kind, group_key, topic_key, block)
);

CREATE TABLE segments (
    id {id},
    cluster_id BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    polls BIGINT NOT NULL,
    times {bytes},
    UNIQUE (cluster_id, first_seq)
);
CREATE INDEX segments_by_time ON segments (cluster_id, last_at, first_at, polls);

CREATE TABLE chunks (
    segment_id BIGINT NOT NULL,
    series_id BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (segment_id, series_id)
);

CREATE TABLE rollups (
    series_id BIGINT NOT NULL,
    step BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (series_id, step, ends_at)
);
CREATE INDEX rollups_by_time ON rollups (ends_at);

CREATE TABLE events (
    id {id},
    cluster_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    group_key {key},
    body {bytes} NOT NULL
);
CREATE INDEX events_by_time ON events (cluster_id, at);
CREATE INDEX events_by_group ON events (cluster_id, group_key, at);
