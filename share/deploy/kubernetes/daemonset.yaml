# An agent on each node, for every container there. It mounts nothing of the node's, and talks to
# neither the runtime nor the API server. It needs a Secret in its namespace:
#   pmprof-upload   upload.token, and ca.pem for the collector's certificate
apiVersion: v1
kind: Namespace
metadata:
  name: pmprof-agent
  labels:
    # No lower level allows hostPID or SYS_PTRACE.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmprof-agent
  namespace: pmprof-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pmprof-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmprof-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      # Nodes that are set apart run containers too.
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: pmprof-agent
          imagePullPolicy: IfNotPresent
          command: [pmprof-daemon]
          args:
            - --host
            - --interval=5m
            - --label=host=$(NODE)
            - --db=/var/lib/pmprof/pmprof.db
            - --upload=https://pmprof-collector.pmprof.svc:4680
            - --token-file=/etc/pmprof/upload.token
            - --ca-file=/etc/pmprof/ca.pem
            - --listen=[::]:4681
          env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 4681
          livenessProbe:
            httpGet:
              port: metrics
              path: /metrics
            periodSeconds: 60
            timeoutSeconds: 10
          # Set no CPU limit: a thread that pmprof holds would wait while pmprof is throttled.
          # The agent fits itself to the memory limit. Raise it for large debug information.
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            # Any other user would get none of the capabilities that are added.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # The first two read other users' processes. The others let GDB run as nobody.
              add: [SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID]
            seccompProfile:
              type: RuntimeDefault
            # The runtime's own profile and type reach only processes that are confined alike.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: store
              mountPath: /var/lib/pmprof
            - name: upload
              mountPath: /etc/pmprof
              readOnly: true
      volumes:
        # What has not been uploaded when the pod is deleted is lost. A hostPath would keep it.
        - name: store
          emptyDir:
            sizeLimit: 1Gi
        - name: upload
          secret:
            secretName: pmprof-upload
            defaultMode: 0400
