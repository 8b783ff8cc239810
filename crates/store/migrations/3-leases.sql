-- Who does what. A duty is a cluster's id, or 0 for the alerts; holder 0 is nobody.

CREATE TABLE replicas (
    id BIGINT NOT NULL PRIMARY KEY,
    name {bytes} NOT NULL,
    crew BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE leases (
    duty BIGINT NOT NULL PRIMARY KEY,
    holder BIGINT NOT NULL,
    epoch BIGINT NOT NULL
);
INSERT INTO leases (duty, holder, epoch) VALUES (0, 0, 0);
INSERT INTO leases (duty, holder, epoch) SELECT id, 0, 0 FROM clusters;
