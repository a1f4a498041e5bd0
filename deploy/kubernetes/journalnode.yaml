apiVersion: v1
kind: Service
metadata:
  name: journalnode
spec:
  clusterIP: None
  # A member must be found before it can become ready.
  publishNotReadyAddresses: true
  selector: {app: journalnode}
  ports:
    - {name: rpc, port: 8485}
    - {name: http, port: 8480}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: journalnode
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: journalnode}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: journalnode
spec:
  serviceName: journalnode
  replicas: 3
  ordinals: {start: 1}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: journalnode}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
  template:
    metadata:
      labels: {app: journalnode}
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
                matchLabels: {app: journalnode}
      volumes:
        - name: conf
          configMap: {name: hadoop-conf}
      containers:
        - name: journalnode
          image: understudy
          command: [journalnode, start]
          volumeMounts:
            - {name: conf, mountPath: /etc/hadoop/conf}
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /, port: 8480}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /, port: 8480}
            timeoutSeconds: 10
            failureThreshold: 12
          # A restarted JournalNode takes no edits until the next roll. Were it ready before
          # that, a drain or a rollout would go on to a second one and stop the active NameNode.
          readinessProbe:
            exec:
              command: [bash, -c, "curl -fs localhost:8480/ | grep -q '^prod: writing'"]
            periodSeconds: 5
            timeoutSeconds: 5
