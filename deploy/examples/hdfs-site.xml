<?xml version="1.0" encoding="UTF-8"?>
<!-- NameNodes on host1 and host2, and JournalNodes on those and host3. Every key is Hadoop's own. -->
<configuration>
  <!-- One nameservice with two NameNodes. -->
  <property>
    <name>dfs.nameservices</name>
    <value>prod</value>
  </property>
  <property>
    <name>dfs.ha.namenodes.prod</name>
    <value>nn1,nn2</value>
  </property>
  <property>
    <name>dfs.namenode.rpc-address.prod.nn1</name>
    <value>host1:8020</value>
  </property>
  <property>
    <name>dfs.namenode.rpc-address.prod.nn2</name>
    <value>host2:8020</value>
  </property>
  <property>
    <name>dfs.namenode.http-address.prod.nn1</name>
    <value>host1:9870</value>
  </property>
  <property>
    <name>dfs.namenode.http-address.prod.nn2</name>
    <value>host2:9870</value>
  </property>

  <!-- A port of their own keeps health checks and transitions out of the clients' queue. -->
  <property>
    <name>dfs.namenode.servicerpc-address.prod.nn1</name>
    <value>host1:8021</value>
  </property>
  <property>
    <name>dfs.namenode.servicerpc-address.prod.nn2</name>
    <value>host2:8021</value>
  </property>

  <!-- Hadoop's defaults for these are under /tmp. Give the journal a disk that is otherwise quiet. -->
  <property>
    <name>dfs.namenode.name.dir</name>
    <value>file:///var/lib/hdfs/name</value>
  </property>
  <property>
    <name>dfs.datanode.data.dir</name>
    <value>/var/lib/hdfs/data</value>
  </property>
  <property>
    <name>dfs.journalnode.edits.dir</name>
    <value>/var/lib/hdfs/journal</value>
  </property>

  <!-- Three JournalNodes, of which any one may fail. -->
  <property>
    <name>dfs.namenode.shared.edits.dir</name>
    <value>qjournal://host1:8485;host2:8485;host3:8485/prod</value>
  </property>

  <!-- The standby follows the open segment, so a promotion has almost nothing to replay. -->
  <property>
    <name>dfs.ha.tail-edits.in-progress</name>
    <value>true</value>
  </property>
  <property>
    <name>dfs.ha.tail-edits.period</name>
    <value>100ms</value>
  </property>

  <property>
    <name>dfs.ha.automatic-failover.enabled</name>
    <value>true</value>
  </property>

  <!-- Methods are tried in order. sshfence cannot reach a lost host, so the second lets the failover
       go on: the JournalNodes refuse the old active's writes, but it may serve stale reads until it
       is reached. If that matters, put a command that cuts the host's power in its place. -->
  <property>
    <name>dfs.ha.fencing.methods</name>
    <value>sshfence
      shell(/bin/true)</value>
  </property>
  <property>
    <name>dfs.ha.fencing.ssh.private-key-files</name>
    <value>/var/lib/hdfs/.ssh/id_ed25519</value>
  </property>

  <!-- Clients try the other NameNode about twice a second, not after 3, 15 and 45 s. -->
  <property>
    <name>dfs.client.failover.proxy.provider.prod</name>
    <value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value>
  </property>
  <property>
    <name>dfs.client.failover.sleep.base.millis</name>
    <value>50</value>
  </property>
  <property>
    <name>dfs.client.failover.sleep.max.millis</name>
    <value>500</value>
  </property>
  <property>
    <name>dfs.client.failover.max.attempts</name>
    <value>400</value>
  </property>
</configuration>
