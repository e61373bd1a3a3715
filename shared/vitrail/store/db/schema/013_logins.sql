-- A row for each browser that is logged in. Logging out deletes it, which every web server sees.
CREATE TABLE logins (
    -- An HMAC of the cookie under the token, so that a row gives neither away and ends with its token.
    digest bytea PRIMARY KEY,
    role text NOT NULL,
    expires_at timestamptz NOT NULL
);
