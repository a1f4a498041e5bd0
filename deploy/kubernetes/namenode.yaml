apiVersion: v1
kind: Service
metadata:
  name: namenode
spec:
  clusterIP: None
  # A member must be found before it can become ready.
  publishNotReadyAddresses: true
  selector: {app: namenode}
  ports:
    - {name: rpc, port: 8020}
    - {name: http, port: 9870}
    - {name: zkfc, port: 8019}
    - {name: zkfc-http, port: 8029}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: namenode
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: namenode}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: namenode
spec:
  serviceName: namenode
  replicas: 2
  ordinals: {start: 1}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: namenode}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
  template:
    metadata:
      labels: {app: namenode}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: namenode}
      volumes:
        - name: conf
          configMap: {name: hadoop-conf}
      # With this and one user for the pod, the controller sees its NameNode die and can kill it.
      shareProcessNamespace: true
      initContainers:
        - name: format-zk
          image: understudy
          # 2 means that it is formatted already.
          command: [bash, -c, "zkfc -formatZK -nonInteractive || [ $? = 2 ]"]
          env: &env
            - {name: HADOOP_CONF_DIR, value: /etc/hadoop/conf}
            - {name: HADOOP_LOG_DIR, value: /tmp}
            - {name: UNDERSTUDY_HTTP_ADDRESS, value: "0.0.0.0:8029"}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          volumeMounts: &conf
            - {name: conf, mountPath: /etc/hadoop/conf}
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
        # Nothing formats HDFS by itself. An empty volume waits for you to, or copies the other NameNode.
        - name: bootstrap
          image: apache/hadoop:3.4.2
          command:
            - bash
            - -c
            - until compgen -G '/data/name/current/fsimage_*.md5' || hdfs namenode -bootstrapStandby -nonInteractive; do sleep 5; done
          env: *env
          volumeMounts: &data
            - {name: conf, mountPath: /etc/hadoop/conf}
            - {name: data, mountPath: /data}
          securityContext: *confined
        # A sidecar is stopped after the NameNode, so it is there to hand over the lock.
        - name: zkfc
          image: understudy
          restartPolicy: Always
          command: [zkfc, start]
          env: *env
          volumeMounts: *conf
          securityContext: *confined
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          livenessProbe:
            httpGet: {path: /live, port: 8029}
            timeoutSeconds: 10
            failureThreshold: 6
          # Out of safe mode, so that the other NameNode may be evicted.
          readinessProbe:
            exec:
              command: [bash, -c, "curl -fs 'localhost:9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState' | grep -q Operational"]
            timeoutSeconds: 10
      containers:
        # No liveness probe: the controller judges its health, and a restart can take half an hour.
        - name: namenode
          image: apache/hadoop:3.4.2
          command: [hdfs, namenode]
          env: *env
          volumeMounts: *data
          securityContext: *confined
          resources:
            requests: {cpu: "1", memory: 4Gi}
