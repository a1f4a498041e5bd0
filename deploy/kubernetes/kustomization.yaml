# kubectl apply -k . on Kubernetes 1.31 or later. docs/install.md has the first start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [zkserver.yaml, journalnode.yaml, namenode.yaml]
images:
  # Where you pushed the image that deploy/Dockerfile builds.
  - {name: understudy, newName: understudy, newTag: latest}
# Without the hash, a changed file restarts nothing: roll one part at a time yourself.
generatorOptions:
  disableNameSuffixHash: true
configMapGenerator:
  - name: hadoop-conf
    files: [conf/core-site.xml, conf/hdfs-site.xml, conf/log4j.properties]
  - name: zookeeper-conf
    files: [conf/zoo.cfg]
