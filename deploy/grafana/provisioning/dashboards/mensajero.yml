apiVersion: 1
providers:
  - name: mensajero
    type: file
    options:
      path: /etc/grafana/dashboards
