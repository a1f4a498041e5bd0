<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Café cluster -->
  <property><name>dfs.nameservices</name><value>prod</value></property>
  <property><name>dfs.ha.namenodes.prod</name><value>nn1,nn2</value></property>
  <property><name>dfs.namenode.rpc-address.prod.nn1</name><value>a.example:8020</value></property>
  <property><name>dfs.namenode.rpc-address.prod.nn2</name><value>b.example:8020</value></property>
  <property><name>dfs.ha.automatic-failover.enabled</name><value>true</value></property>
  <property><name>dfs.journalnode.edits.dir</name><value>/srv/journal</value></property>
  <property>
    <name>dfs.namenode.shared.edits.dir</name>
    <value>qjournal://a.example;b.example;c.example/prod</value>
  </property>
  <property>
    <name>dfs.ha.fencing.methods</name>
    <value>sshfence(hdfs:22)
           shell(/usr/local/bin/power-off $target_host)</value>
  </property>
  <property><name>dfs.ha.fencing.ssh.private-key-files</name><value>/etc/hadoop/fence_key</value></property>
  <property>
    <name>dfs.client.failover.proxy.provider.prod</name>
    <value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value>
  </property>
</configuration>
