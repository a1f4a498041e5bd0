<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://prod</value></property>
  <property><name>ha.zookeeper.quorum</name><value>zk1.example,zk2.example,zk3.example</value></property>
</configuration>
