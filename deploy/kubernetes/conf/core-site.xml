<?xml version="1.0" encoding="UTF-8"?>
<!-- The annotated samples explain the keys that have no comment here. -->
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://prod</value></property>
  <property><name>ha.zookeeper.quorum</name><value>zkserver-1.zkserver:2181,zkserver-2.zkserver:2181,zkserver-3.zkserver:2181</value></property>
</configuration>
