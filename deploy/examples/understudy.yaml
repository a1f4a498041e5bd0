# Every setting that Hadoop and ZooKeeper have no key for. None is needed. Each shows its default,
# unless it is marked as an example. Put the file in HADOOP_CONF_DIR, or beside zoo.cfg for zkserver.
# A daemon reads it when it starts.

zkfc:
  # debug, info, warn or error; text or json.
  #log-level: info
  #log-format: text

  # The deadline of each fencing method, and where sshfence keeps host keys (an example).
  #fence-timeout: 1m
  #fence-known-hosts: /var/lib/hdfs/.ssh/known_hosts
  # How often sshfence is rehearsed and credentials are tested. 0 is only when asked.
  #rehearse-every: 1h
  # Kill an active that a signal has left stopped for this long. 0 never does.
  #kill-stopped-after: 5s
  # Kill a NameNode whose promotion has not ended. This default follows Hadoop's promotion timeout, times ten.
  #kill-promotion-after: 10m
  # Entries of `haadmin -history` that ZooKeeper keeps.
  #history-size: 500

  # The page, metrics and probes; or "off". Prometheus on another host needs 0.0.0.0:8029.
  #http-address: 127.0.0.1:8029
  # Examples: further names by which the page is reached, and PEM files for HTTPS.
  #http-hosts: [hdfs-status.example.com]
  #http-tls-cert: /etc/hadoop/tls/cert.pem
  #http-tls-key: /etc/hadoop/tls/key.pem

  # An example of commands that run after each role change, drill and order.
  #hook:
  #  - logger -t understudy
  #hook-timeout: 30s

  # A drill kills this host's NameNode only with leave, and with one of two ways to bring it back:
  # a supervisor, or a command (an example).
  #allow-drills: false
  #drill-supervised: false
  #drill-restart-command: hdfs --daemon start namenode
  #drill-restart-timeout: 2m
  #drill-return-timeout: 1h
  # Examples: Tuesdays at 11, but not on these days.
  #drill-schedule: 0 11 * * TUE
  #drill-blackout: [2030-11-26, 2030-12-20..2031-01-03, 12-24]
  #drill-time-zone: UTC
  # kill or graceful.
  #drill-mode: kill
  # The longest pause in writes with which a drill passes.
  #drill-budget: 30s
  # Where in HDFS it writes, and whether files as well as directories.
  #drill-dir: /
  #drill-files: true
  # Edits by which the standby may be behind when it begins.
  #drill-max-lag: 100000

haadmin:
  # As for zkfc. They matter only where automatic failover is off.
  #fence-timeout: 1m
  #fence-known-hosts: /var/lib/hdfs/.ssh/known_hosts

journalnode:
  #log-level: info
  #log-format: text
  # The pause between checks of all finalized segments (0 is never), and MiB a second that one reads.
  #scrub-interval: 24h
  #scrub-rate: 8

zkserver:
  #log-level: info
  #log-format: text
  # Only for a standalone server with no zoo.cfg. The folder is an example.
  #port: 2181
  #data-dir: /var/lib/zookeeper
