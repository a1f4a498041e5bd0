# The rules and the dashboard rely on these three job names.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # A controller listens on loopback until its http-address says otherwise.
  - job_name: zkfc
    static_configs:
      - targets: [nn1.example.com:8029, nn2.example.com:8029]
  - job_name: journalnode
    static_configs:
      - targets: [jn1.example.com:8480, jn2.example.com:8480, jn3.example.com:8480]
  - job_name: zkserver
    static_configs:
      - targets: [zk1.example.com:8080, zk2.example.com:8080, zk3.example.com:8080]
