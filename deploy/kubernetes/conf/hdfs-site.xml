<?xml version="1.0" encoding="UTF-8"?>
<!-- The annotated samples explain the keys that have no comment here. -->
<configuration>
  <property><name>dfs.nameservices</name><value>prod</value></property>
  <property><name>dfs.ha.namenodes.prod</name><value>namenode-1,namenode-2</value></property>
  <property><name>dfs.namenode.rpc-address.prod.namenode-1</name><value>namenode-1.namenode:8020</value></property>
  <property><name>dfs.namenode.rpc-address.prod.namenode-2</name><value>namenode-2.namenode:8020</value></property>
  <property><name>dfs.namenode.http-address.prod.namenode-1</name><value>namenode-1.namenode:9870</value></property>
  <property><name>dfs.namenode.http-address.prod.namenode-2</name><value>namenode-2.namenode:9870</value></property>
  <!-- A pod's name may still resolve to its predecessor, so a NameNode does not look itself up. -->
  <property><name>dfs.ha.namenode.id</name><value>${env.POD_NAME:-}</value></property>
  <property><name>dfs.namenode.rpc-bind-host</name><value>0.0.0.0</value></property>
  <property><name>dfs.namenode.http-bind-host</name><value>0.0.0.0</value></property>
  <property><name>dfs.namenode.name.dir</name><value>file:///data/name</value></property>
  <property><name>dfs.journalnode.edits.dir</name><value>/data/journal</value></property>
  <property><name>dfs.namenode.shared.edits.dir</name><value>qjournal://journalnode-1.journalnode:8485;journalnode-2.journalnode:8485;journalnode-3.journalnode:8485/prod</value></property>
  <property><name>dfs.ha.tail-edits.in-progress</name><value>true</value></property>
  <property><name>dfs.ha.tail-edits.period</name><value>100ms</value></property>
  <property><name>dfs.ha.automatic-failover.enabled</name><value>true</value></property>
  <!-- Pods have no sshd. The JournalNodes refuse a deposed active's writes, but one that is cut off may serve stale reads. -->
  <property><name>dfs.ha.fencing.methods</name><value>shell(/bin/true)</value></property>
  <property><name>dfs.client.failover.proxy.provider.prod</name><value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value></property>
</configuration>
