<configuration>
  <property name="domain" value="${env.DOMAIN:-example}" final="true"/>
  <property name="ha.zookeeper.quorum" value="zk1.${domain}, zk2.${domain}:2281, [2001:db8::3]/hadoop"/>
  <property name="ha.zookeeper.session-timeout.ms.logs" value="0x1388"/>
  <property name="ha.zookeeper.parent-znode.logs" value="/ha/logs"/>
  <property name="ha.zookeeper.acl" value="digest:hdfs:aGFzaA==:rwcda, world:anyone:r"/>
  <property name="ha.zookeeper.auth" value="digest:hdfs:hunter2"/>
</configuration>
