#!/bin/bash
# Stands in for `zkServer.sh start-foreground ZOO_CFG`, which is how go-zookeeper starts a server.
# It runs $SUITE_ZKSERVER if that is set, and otherwise stock with the command in $SUITE_JAVA.
set -eu
cfg=$2
exec >>"$SUITE_LOG" 2>&1
if [[ -z ${SUITE_ZKSERVER:-} ]]; then
	# shellcheck disable=SC2086 # both hold several words
	exec $SUITE_JAVA -Dzookeeper.admin.enableServer=false $SERVER_JVMFLAGS org.apache.zookeeper.server.quorum.QuorumPeerMain "$cfg"
fi

# zkserver refuses the SASL and TLS settings that kazoo gives every server.
sed -i -E '/^(secureClientPort|ssl\.|authProvider\.)/d' "$cfg"
SERVER_JVMFLAGS=$(sed -E 's/-Djava\.security\.auth\.login\.config=[^ ]*//' <<<"$SERVER_JVMFLAGS")
exec "$SUITE_ZKSERVER" start "$cfg"
