<?xml version="1.0" encoding="UTF-8"?>
<!-- With hdfs-site.xml, a cluster of three hosts. The same files go on every host and client. -->
<configuration>
  <property>
    <name>fs.defaultFS</name>
    <value>hdfs://prod</value>
  </property>

  <!-- Every member of the ensemble, as in zoo.cfg. -->
  <property>
    <name>ha.zookeeper.quorum</name>
    <value>host1:2181,host2:2181,host3:2181</value>
  </property>

  <!-- A client leaves a silent NameNode after 10 s. Keep this above your slowest call. -->
  <property>
    <name>ipc.client.rpc-timeout.ms</name>
    <value>10000</value>
  </property>
  <property>
    <name>ipc.client.connect.timeout</name>
    <value>1000</value>
  </property>
</configuration>
