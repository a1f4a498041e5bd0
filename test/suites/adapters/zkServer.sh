#!/bin/bash
# Stands in for `zkServer.sh start-foreground ZOO_CFG`, which is how go-zookeeper starts a server.
# It runs $SUITE_ZKSERVER if that is set, and otherwise stock with the command in $SUITE_JAVA.
set -eu
cfg=$2
exec >>"$SUITE_LOG" 2>&1
if [[ -z ${SUITE_ZKSERVER:-} ]]; then
	# Stock speaks DIGEST-MD5 only outside its FIPS mode.
	# shellcheck disable=SC2086 # both hold several words
	exec $SUITE_JAVA -Dzookeeper.admin.enableServer=false -Dzookeeper.fips-mode=false $SERVER_JVMFLAGS org.apache.zookeeper.server.quorum.QuorumPeerMain "$cfg"
fi
exec "$SUITE_ZKSERVER" start "$cfg"
