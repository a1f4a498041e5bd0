apiVersion: v1
kind: Service
metadata:
  name: zkserver
spec:
  clusterIP: None
  # A member must be found before it can become ready.
  publishNotReadyAddresses: true
  selector: {app: zkserver}
  ports:
    - {name: client, port: 2181}
    - {name: quorum, port: 2888}
    - {name: election, port: 3888}
    - {name: http, port: 7000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zkserver
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: zkserver}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: zkserver
spec:
  serviceName: zkserver
  replicas: 3
  ordinals: {start: 1}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: zkserver}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
  template:
    metadata:
      labels: {app: zkserver}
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
                matchLabels: {app: zkserver}
      volumes:
        - name: conf
          configMap: {name: zookeeper-conf}
      containers:
        - name: zkserver
          image: understudy
          command:
            - bash
            - -ec
            - |
              mkdir -p /data/zookeeper
              [ -s /data/zookeeper/myid ] || echo "${HOSTNAME##*-}" > /data/zookeeper/myid
              exec zkserver start
          env:
            - {name: ZOOCFGDIR, value: /etc/zookeeper/conf}
          volumeMounts:
            - {name: conf, mountPath: /etc/zookeeper/conf}
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /commands/ruok, port: 7000}
            periodSeconds: 2
            failureThreshold: 300
          # Alive without a leader too: a restart mends no quorum.
          livenessProbe:
            httpGet: {path: /commands/ruok, port: 7000}
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            exec:
              command: [bash, -c, "curl -fs localhost:7000/metrics | grep -qx 'serving 1'"]
            periodSeconds: 5
            timeoutSeconds: 5
