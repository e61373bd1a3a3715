import stat

import psutil
import redis
from tests.support.servers import execute

from vitrail.store.db.migrations import require_current


def test_postgres_has_pgvector_and_folds_unicode(empty_database_url):
    execute(empty_database_url, "CREATE EXTENSION vector")
    query = "SELECT '[1,2]'::halfvec <#> '[3,4]', lower('ÉЖ'), to_tsvector('simple', 'Café—ЖУК')::text"
    assert execute(empty_database_url, query) == [(-11, "éж", "'café':1 'жук':2")]


def test_redis_keeps_nothing_on_disk_and_evicts_nothing(redis_server):
    with redis.Redis(unix_socket_path=str(redis_server.socket), decode_responses=True) as connection:
        assert connection.config_get("save", "appendonly", "maxmemory-policy") == {
            "save": "",
            "appendonly": "no",
            "maxmemory-policy": "noeviction",
        }


def test_servers_listen_only_in_a_private_folder_and_not_as_root(postgres, redis_server, servers_folder):
    assert stat.S_IMODE(servers_folder.sockets.stat().st_mode) == 0o700
    for server in (postgres, redis_server):
        process = psutil.Process(server.pid)
        assert process.net_connections("inet") == []
        assert process.uids().effective == servers_folder.sockets.stat().st_uid != 0


def test_each_test_gets_a_migrated_database(database):
    require_current(database)
    with database.transaction() as cursor:
        cursor.execute("SELECT current_database() AS name")
        assert cursor.fetchone().name.startswith("test_")
