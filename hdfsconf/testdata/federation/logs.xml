<configuration>
  <property name="dfs.ha.automatic-failover.enabled.logs" value="true"/>
  <property name="dfs.ha.namenodes.logs" value="nn1,nn2,nn3"/>
  <property name="dfs.namenode.rpc-address.logs.nn1" value="b.${domain}:9000"/>
  <property name="dfs.namenode.rpc-address.logs.nn2" value="c.${domain}:9000"/>
  <property name="dfs.namenode.rpc-address.logs.nn3" value="d.${domain}:9000"/>
  <property name="dfs.namenode.servicerpc-address.logs.nn1" value="b-service.${domain}:9001"/>
  <property name="dfs.namenode.lifeline.rpc-address.logs.nn1" value="b-service.${domain}:9002"/>
  <property name="dfs.namenode.http-address.logs" value="0.0.0.0:9880"/>
  <property name="dfs.namenode.rpc-bind-host.logs.nn1" value="0.0.0.0"/>
  <property name="dfs.ha.zkfc.port.logs.nn1" value="9019"/>
  <property name="dfs.ha.fencing.methods.logs.nn1" value="shell(off ${dfs.ha.namenode.id})"/>
  <property name="dfs.namenode.shared.edits.dir.logs" value="qjournal://j1.${domain};j2.${domain}:1;j3.${domain}/logs"/>
</configuration>
