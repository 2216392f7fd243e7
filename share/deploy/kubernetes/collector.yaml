# The collector, with no privileges. It needs two Secrets in its namespace:
#   pmprof-tokens   upload.token and read.token
#   pmprof-tls      a certificate for pmprof-collector.pmprof.svc
# It reads them when it starts, so after a change, restart it. Agents keep what they cannot send.
apiVersion: v1
kind: Namespace
metadata:
  name: pmprof
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Service
metadata:
  name: pmprof-collector
  namespace: pmprof
spec:
  selector:
    app.kubernetes.io/name: pmprof-collector
  ports:
    - name: https
      port: 4680
      targetPort: https
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pmprof-collector
  namespace: pmprof
spec:
  serviceName: pmprof-collector
  # Each would have a store of its own. To grow, use --clickhouse.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: pmprof-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmprof-collector
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: collector
          image: pmprof-collector
          imagePullPolicy: IfNotPresent
          command: [pmprof-collector]
          args:
            - --listen=[::]:4680
            - --db=/var/lib/pmprof/fleet.db
            - --retention=30d
            - --upload-token-file=/etc/pmprof/tokens/upload.token
            - --read-token-file=/etc/pmprof/tokens/read.token
            - --tls-cert=/etc/pmprof/tls/tls.crt
            - --tls-key=/etc/pmprof/tls/tls.key
          env:
            - name: SQLITE_TMPDIR
              value: /var/lib/pmprof
          ports:
            - name: https
              containerPort: 4680
          readinessProbe:
            httpGet:
              scheme: HTTPS
              port: https
              path: /healthz
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: store
              mountPath: /var/lib/pmprof
            - name: tokens
              mountPath: /etc/pmprof/tokens
              readOnly: true
            - name: tls
              mountPath: /etc/pmprof/tls
              readOnly: true
      volumes:
        - name: tokens
          secret:
            secretName: pmprof-tokens
            defaultMode: 0440
        - name: tls
          secret:
            secretName: pmprof-tls
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
