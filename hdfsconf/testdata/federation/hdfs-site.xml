<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <property name="dfs.federation.nameservices" value="users, logs"/>
  <property name="dfs.cluster.administrators" value="alice,bob ops"/>
  <property name="dfs.ha.fencing.methods" value="sshfence"/>
  <property name="dfs.ha.namenodes.users" value="nn1,nn2"/>
  <property name="dfs.namenode.rpc-address.users.nn1" value="a.${domain}"/>
  <property name="dfs.namenode.rpc-address.users.nn2" value="b.${domain}"/>
  <property name="dfs.namenode.shared.edits.dir.users" value="file:///mnt/edits"/>
  <xi:include href="logs.xml"/>
  <xi:include href="local.xml"><xi:fallback/></xi:include>
</configuration>
