# Three replicas on one PostgreSQL database, for Kubernetes 1.30 or later.
# This manifest needs the Secret tidemark-database; see docs/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark
  labels:
    app.kubernetes.io/name: tidemark
data:
  tidemark.toml: |
    public_url = "https://lag.example"
    # The Service's DNS names. Replace `default` with your namespace.
    # Probes and scrapes that use a pod's IP address need no entry.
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
      # If new pods do not become ready, the rollout waits and the old pods keep serving.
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
      # Service links would add variables that start with TIDEMARK_, which is also the prefix of Tidemark's settings.
      enableServiceLinks: false
      # Covers the preStop sleep, and then up to 15 s in which Tidemark finishes its work.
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
            # These are variables, not arguments, so that commands run with `kubectl exec` use the same settings.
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
          # Allows five minutes, because Tidemark may migrate the database after an upgrade.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # /healthz does not depend on Kafka, so a Kafka outage restarts no pod.
          # It fails while a background task keeps panicking.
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
            # Gives the Service time to stop sending requests to this pod.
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
            # Do not use subPath, because the pod would then not see changes to rules and teams.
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
  # A pod that is not ready must not block the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidemark
