ALTER TABLE windows RENAME TO crawl_sessions;
ALTER TABLE slots RENAME TO host_permits;
ALTER TABLE host_permits RENAME window_id TO session_id;
ALTER INDEX slots_by_host RENAME TO host_permits_by_host;
ALTER TABLE queue RENAME window_id TO session_id;
ALTER TABLE lanes RENAME TO origin_queues;
ALTER INDEX lanes_in_turn RENAME TO origin_queues_in_turn;
