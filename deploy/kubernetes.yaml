# Three replicas on one PostgreSQL database, for Kubernetes 1.30 or later.
# It needs the Secret tidemark-database; see docs/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark
  labels:
    app.kubernetes.io/name: tidemark
data:
  tidemark.toml: |
    public_url = "https://lag.example"
    # The Service's names, with your namespace. Probes and scrapes by a pod's address need no entry.
    allowed_hosts = ["tidemark.default.svc", "tidemark.default.svc.cluster.local"]

    [[cluster]]
    name = "prod"
    brokers = "kafka:9092"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark
  labels:
    app.kubernetes.io/name: tidemark
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      # While new pods cannot get ready, a rollout waits and the old ones keep serving.
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tidemark
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidemark
    spec:
      automountServiceAccountToken: false
      # The Service would add variables that start with TIDEMARK_, as settings do.
      enableServiceLinks: false
      # The pause before SIGTERM, then up to 15 s for work under way.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidemark
      containers:
        - name: tidemark
          image: tidemark:0.1.0
          env:
            # Variables, not arguments, so that commands under `kubectl exec` find the same settings.
            - name: TIDEMARK_CONFIG
              value: /etc/tidemark/tidemark.toml
            - name: TIDEMARK_DB
              valueFrom:
                secretKeyRef:
                  name: tidemark-database
                  key: url
            - name: TIDEMARK_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8080
          # Five minutes, as an upgrade may migrate the database first.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # It asks nothing of Kafka, so an outage there restarts no pod.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The Service takes a moment to stop sending requests here.
            preStop:
              sleep:
                seconds: 5
          # Enough for about 100,000 group-partitions. A CPU limit would only delay polls.
          resources:
            requests:
              cpu: 100m
              memory: 512Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # With subPath, changed rules and teams would not arrive.
            - name: settings
              mountPath: /etc/tidemark
              readOnly: true
            - name: database
              mountPath: /etc/tidemark-database
              readOnly: true
      volumes:
        - name: settings
          configMap:
            name: tidemark
        - name: database
          secret:
            secretName: tidemark-database
            items:
              - key: ca.crt
                path: ca.crt
---
apiVersion: v1
kind: Service
metadata:
  name: tidemark
  labels:
    app.kubernetes.io/name: tidemark
spec:
  selector:
    app.kubernetes.io/name: tidemark
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidemark
  labels:
    app.kubernetes.io/name: tidemark
spec:
  maxUnavailable: 1
  # A pod that cannot get ready must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidemark
