global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# List every node, never the load balancer. The alerts and the dashboard expect this job's name.
scrape_configs:
  - job_name: mensajero
    static_configs:
      - targets: ["node-a:8080", "node-b:8080"]
